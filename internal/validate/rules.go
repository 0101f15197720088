package validate

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/suggest"
)

//go:embed required.txt
var requiredTable string

// required lists the required fields of each record.
var required = sync.OnceValue(func() map[string][]string {
	fields := map[string][]string{}
	for line := range strings.Lines(requiredTable) {
		words := strings.Fields(line)
		fields[words[0]] = words[1:]
	}
	return fields
})

// choices lists the values of enums whose Go type is a plain string.
var choices = map[string][]string{
	"rbac/v1.RoleRef.kind":     {"ClusterRole", "Role"},
	"rbac/v1.RoleRef.apiGroup": {"rbac.authorization.k8s.io"},
	"rbac/v1.Subject.kind":     {"Group", "ServiceAccount", "User"},
}

// missing lists the required fields that a record lacks, other than those that it has misspelt.
func missing(path, recordType string, record map[string]any) (problems []string) {
	fields := builtin().records[recordType]
	for _, name := range required()[recordType] {
		isMisspelt := func(key string) bool { return fields[key] == "" && suggest.Nearest(key, []string{name}) != "" }
		if items, isList := record[name].([]any); (record[name] == nil || record[name] == "" || isList && len(items) == 0) &&
			!slices.ContainsFunc(slices.Collect(maps.Keys(record)), isMisspelt) {
			problems = append(problems, strings.TrimPrefix(path+"."+name, ".")+" is required")
		}
	}
	return problems
}

// notAllowed takes an empty value for one that the server will default.
func notAllowed(path, value string, allowed []string) []string {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	last := len(allowed) - 1
	listed := strings.TrimPrefix(strings.Join(allowed[:last], ", ")+" or "+allowed[last], " or ")
	return []string{fmt.Sprintf("%s must be %s%s", path, listed, suggest.Hint(value, allowed))}
}

// portFields names, by record, the field that holds a port's number.
var portFields = map[string]string{"core/v1.ContainerPort": "containerPort", "core/v1.ServicePort": "port"}

func badPort(path, recordType string, record map[string]any) []string {
	if port, isNumber := record[portFields[recordType]].(int64); isNumber && (port < 1 || port > 65535) {
		return []string{fmt.Sprintf("%s.%s must be from 1 to 65535", path, portFields[recordType])}
	}
	return nil
}

// workloadProblems checks what a controller asks of its pod template.
func workloadProblems(object *kube.Object, kindType string) (problems []string) {
	spec := []string{"spec"}
	policies := []string{"Always"}
	switch kindType {
	case "apps/v1.Deployment", "apps/v1.StatefulSet", "apps/v1.DaemonSet", "apps/v1.ReplicaSet":
		labels := kube.Field[map[string]any](object, "spec", "template", "metadata", "labels")
		wanted := kube.Field[map[string]any](object, "spec", "selector", "matchLabels")
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if value, isText := wanted[key].(string); isText && value != "" && labels[key] != value {
				problems = append(problems, fmt.Sprintf("spec.selector does not match the pods' label %s, in spec.template.metadata.labels", key))
			}
		}
	case "batch/v1.CronJob":
		spec = []string{"spec", "jobTemplate", "spec"}
		fallthrough
	case "batch/v1.Job":
		policies = []string{"Never", "OnFailure"}
	default:
		return nil
	}
	path := slices.Concat(spec, []string{"template", "spec"})
	pod := kube.Field[map[string]any](object, path...)
	policy, _ := pod["restartPolicy"].(string)
	if policy == "" {
		policy = "Always"
	}
	// One that is no policy at all has been reported already.
	if pod != nil && slices.Contains(builtin().enums["core/v1.RestartPolicy"], policy) {
		problems = append(problems, notAllowed(strings.Join(path, ".")+".restartPolicy", policy, policies)...)
	}
	return problems
}
