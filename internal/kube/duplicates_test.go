package kube

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestDuplicateEntriesGoAndTheMeaningStays(t *testing.T) {
	const (
		whole     = "%s"
		pod       = "{apiVersion: v1, kind: Pod, spec: {%s}}"
		env       = "{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {containers: [{env: [%s]}]}}}}"
		ports     = "{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: {initContainers: [{ports: [%s]}]}}}}}}"
		custom    = "{apiVersion: example.com/v1, kind: Deployment, spec: {template: {spec: {containers: [{env: [%s]}]}}}}"
		fromKey   = "valueFrom: {secretKeyRef: {name: s, key: k}}"
		optional  = "valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}"
		unchanged = ""
	)
	for name, c := range map[string]struct{ in, given, want string }{
		"no duplicates":     {env, "{name: A, value: a}, {name: B, value: $(A)}", unchanged},
		"the last one wins": {env, "{name: A, value: a}, {name: B}, {name: A, value: b}, {name: A, value: c}", "{name: B}, {name: A, value: c}"},
		"a reference sees the definition above it": {env,
			"{name: A, value: a}, {name: B, value: $(A) $$(A) $$$(A) $(AA)}, {name: A, value: b}, {name: C, value: $(A)}",
			"{name: B, value: a $$(A) $$a $(AA)}, {name: A, value: b}, {name: C, value: $(A)}"},
		"a variable extends itself": {env,
			"{name: A, value: a}, {name: A, value: $(A)/b}, {name: A, value: $(A)/c}", "{name: A, value: a/b/c}"},
		"an overridden source is still read": {env,
			"{name: A, " + fromKey + "}, {name: A_OVERRIDDEN}, {name: A, value: $(A)/b}",
			"{name: A_OVERRIDDEN_2, " + fromKey + "}, {name: A_OVERRIDDEN}, {name: A, value: $(A_OVERRIDDEN_2)/b}"},
		"an overridden reference keeps its place": {env,
			"{name: A, value: $(B)}, {name: B, value: b}, {name: A, value: $(A)}",
			"{name: A_OVERRIDDEN, value: $(B)}, {name: B, value: b}, {name: A, value: $(A_OVERRIDDEN)}"},
		"an unused source":                {env, "{name: A, " + optional + "}, {name: A, value: b}", "{name: A, value: b}"},
		"the default of an optional key":  {env, "{name: A, value: a}, {name: A, " + optional + "}", unchanged},
		"a malformed list":                {env, "{name: A}, {name: A}, 3", unchanged},
		"a custom resource":               {custom, "{name: A}, {name: A}", unchanged},
		"a port, TCP by default":          {ports, "{containerPort: 53}, {containerPort: 53, protocol: TCP, name: dns}", "{containerPort: 53, protocol: TCP, name: dns}"},
		"a port of two protocols":         {ports, "{containerPort: 53}, {containerPort: 53, protocol: UDP}", unchanged},
		"a port of two names":             {ports, "{containerPort: 80, name: a}, {containerPort: 80, name: b}", unchanged},
		"pull secrets":                    {pod, "imagePullSecrets: [{name: a}, {name: b}, {name: a}]", "imagePullSecrets: [{name: a}, {name: b}]"},
		"host aliases":                    {pod, "hostAliases: [{ip: a, hostnames: [b]}, {ip: a, hostnames: [c, b]}]", "hostAliases: [{ip: a, hostnames: [b, c]}]"},
		"volumes, which kubectl refuses":  {pod, "volumes: [{name: a}, {name: a}]", unchanged},
		"finalizers":                      {whole, "metadata: {finalizers: [a, b, a]}", "metadata: {finalizers: [a, b]}"},
		"a service account's secrets":     {whole, "{apiVersion: v1, kind: ServiceAccount, secrets: [{name: a}, {name: a}]}", "{apiVersion: v1, kind: ServiceAccount, secrets: [{name: a}]}"},
		"a workload that lacks its specs": {whole, "{apiVersion: apps/v1, kind: Deployment}", unchanged},
	} {
		parse := func(part string) *Object {
			object := &Object{}
			if err := yaml.Unmarshal(fmt.Appendf(nil, c.in, part), &object.Object); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			return object
		}
		given := parse(c.given)
		got := WithoutDuplicates(given)
		if diff := cmp.Diff(parse(c.given), given); diff != "" {
			t.Errorf("%s: the argument was changed:\n%s", name, diff)
		}
		if c.want == unchanged {
			if got != given {
				t.Errorf("%s: got %v, want the argument itself", name, got.Object)
			}
		} else if diff := cmp.Diff(parse(c.want), got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
