package health

import (
	"strings"
	"testing"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/planrun/planrun/internal/kube"
)

// parse reads an object's fields as a client would, with integers as int64.
func parse(t *testing.T, apiVersion, kind, fields string) *kube.Object {
	t.Helper()
	object := &kube.Object{}
	encoded, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	if err == nil {
		err = kjson.Unmarshal(encoded, &object.Object)
	}
	if err != nil {
		t.Fatal(err)
	}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	return object
}

func (s Status) outcome() string {
	switch {
	case s.Ready:
		return "ready"
	case s.Failed:
		return "failed"
	case s.Stalled:
		return "stalled"
	case s.Suspended:
		return "suspended"
	}
	return "waiting"
}

func TestEachKindIsReadyInItsOwnWay(t *testing.T) {
	owned := func(manager, operation, field string) string {
		return `managedFields: [{manager: ` + manager + `, operation: ` + operation + `, fieldsV1: {"f:spec": {"f:` + field + `": {}}}}]`
	}
	condition := func(conditionType, status, reason string) string {
		return `status: {conditions: [{type: ` + conditionType + `, status: "` + status + `", reason: ` + reason + `}]}`
	}
	const (
		revised   = `annotations: {deployment.kubernetes.io/revision: "1"}, `
		rolledOut = `conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]`
		overdue   = `status: {observedGeneration: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`
		onePod    = `observedGeneration: 1, replicas: 1, readyReplicas: 1`
	)
	declaredPaused := owned("planrun", "Apply", "paused")

	type example struct{ name, fields, want, reason string }
	for kind, examples := range map[string][]example{
		"apps/v1 Deployment": {
			{"new", `spec: {replicas: 1}`, "waiting", "no controller"},
			{"changed", `metadata: {generation: 2}, status: {observedGeneration: 1}`, "waiting", "generation 2"},
			{"rolled out", `spec: {replicas: 1}, status: {` + onePod + `, updatedReplicas: 1, availableReplicas: 1, ` + rolledOut + `}`, "ready", ""},
			{"scaled to zero", `spec: {replicas: 0}, status: {observedGeneration: 1, ` + rolledOut + `}`, "ready", ""},
			{"past the default deadline", `spec: {progressDeadlineSeconds: 600}, ` + overdue, "waiting", "deadline"},
			{"past a chosen deadline", `spec: {progressDeadlineSeconds: 60}, ` + overdue, "stalled", "deadline"},
			{"created paused", `metadata: {` + declaredPaused + `}, spec: {replicas: 1, paused: true}, status: {observedGeneration: 1}`, "ready", ""},
			{"paused with old pods", `metadata: {` + revised + declaredPaused + `}, spec: {replicas: 1, paused: true}, status: {` + onePod + `, availableReplicas: 1}`, "ready", ""},
			{"paused with broken pods", `metadata: {` + revised + declaredPaused + `}, spec: {replicas: 1, paused: true}, status: {observedGeneration: 1, replicas: 1}`, "waiting", "Available: 0/1"},
			{"paused by hand", `metadata: {` + owned("kubectl-rollout", "Update", "paused") + `}, spec: {replicas: 1, paused: true}, status: {` + onePod + `}`, "waiting", "paused"},
		},
		"apps/v1 StatefulSet": {
			{"rolled out", `spec: {replicas: 1}, status: {` + onePod + `, currentReplicas: 1}`, "ready", ""},
			{"held by a partition", `spec: {replicas: 1, updateStrategy: {rollingUpdate: {partition: 1}}}, status: {` + onePod + `, updateRevision: b}`, "ready", ""},
			{"ready too briefly", `spec: {replicas: 1, minReadySeconds: 30}, status: {` + onePod + `, currentReplicas: 1}`, "waiting", "Available: 0/1"},
			{"OnDelete with an old pod", `spec: {replicas: 1, updateStrategy: {type: OnDelete}}, status: {` + onePod + `, updateRevision: b}`, "ready", ""},
			{"OnDelete with a broken pod", `spec: {replicas: 2, updateStrategy: {type: OnDelete}}, status: {` + onePod + `}`, "waiting", "Ready: 1/2"},
		},
		"apps/v1 DaemonSet": {
			{"for no node", `metadata: {generation: 1}, status: {observedGeneration: 1, desiredNumberScheduled: 0}`, "ready", ""},
			{"OnDelete with a broken pod", `spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 1, desiredNumberScheduled: 1}`, "waiting", "Ready: 0/1"},
		},
		"v1 ReplicationController": {
			{"starting", `spec: {replicas: 2}, status: {availableReplicas: 1}`, "waiting", "Available: 1/2"},
			{"available", `spec: {replicas: 2}, status: {availableReplicas: 2}`, "ready", ""},
		},
		"batch/v1 Job": {
			{"running", `status: {active: 1}`, "waiting", "not finished"},
			{"complete", condition("Complete", "True", "CompletionsReached"), "ready", ""},
			{"failed", condition("Failed", "True", "BackoffLimitExceeded"), "failed", "BackoffLimitExceeded"},
			{"declared suspended", `metadata: {` + owned("planrun", "Apply", "suspend") + `}, spec: {suspend: true}`, "suspended", "suspended"},
			{"declared with no pods", `metadata: {` + owned("planrun", "Apply", "parallelism") + `}, spec: {parallelism: 0}`, "suspended", "parallelism"},
			{"held in a queue", `metadata: {` + owned("kueue", "Apply", "suspend") + `}, spec: {suspend: true}`, "waiting", "suspended"},
			{"suspended by a patch", `metadata: {` + owned("planrun", "Update", "suspend") + `}, spec: {suspend: true}`, "waiting", "suspended"},
		},
		"batch/v1 CronJob": {{"suspended", `spec: {suspend: true}`, "ready", ""}},
		"v1 Pod": {
			{"succeeded", `status: {phase: Succeeded}`, "ready", ""},
			{"evicted", `status: {phase: Failed, message: low on memory}`, "failed", "low on memory"},
			{"long unschedulable", `status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}`, "waiting", "scheduled"},
		},
		"v1 PersistentVolumeClaim": {
			{"pending", `status: {phase: Pending}`, "waiting", "Pending"},
			{"bound", `status: {phase: Bound}`, "ready", ""},
			{"lost", `spec: {volumeName: pv1}, status: {phase: Lost}`, "stalled", "Lost: its volume pv1"},
			{"growing", `status: {phase: Bound, allocatedResourceStatuses: {storage: NodeResizePending}}`, "ready", ""},
			{"unable to grow", `status: {phase: Bound, allocatedResourceStatuses: {storage: ControllerResizeInfeasible}}`, "stalled", "resized"},
			{"unable to change class", `status: {phase: Bound, modifyVolumeStatus: {status: Infeasible, targetVolumeAttributesClassName: gold}}`, "stalled", "gold"},
		},
		"v1 PersistentVolume": {
			{"pending", `status: {phase: Pending}`, "waiting", "Pending"},
			{"unclaimed", `status: {phase: Available}`, "ready", ""},
			{"released", `status: {phase: Released}`, "waiting", "Released"},
			{"failed", `status: {phase: Failed, message: no deleter}`, "stalled", "no deleter"},
		},
		"v1 Service": {
			{"internal", `spec: {type: ClusterIP}`, "ready", ""},
			{"without an address", `spec: {type: LoadBalancer}`, "waiting", "address"},
			{"with an address", `spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}`, "ready", ""},
		},
		"v1 Secret": {
			{"opaque", `type: Opaque`, "ready", ""},
			{"without its token", `type: kubernetes.io/service-account-token`, "waiting", "token"},
			{"with its token", `type: kubernetes.io/service-account-token, data: {token: eA==}`, "ready", ""},
		},
		"v1 Namespace":                 {{"terminating", `metadata: {deletionTimestamp: "2001-01-01T00:00:00Z"}`, "waiting", "being deleted"}},
		"v1 Node":                      {{"down", condition("Ready", "Unknown", "NodeStatusUnknown"), "waiting", ""}},
		"networking.k8s.io/v1 Ingress": {{"without an address", `status: {loadBalancer: {}}`, "ready", ""}},
		"apiextensions.k8s.io/v1 CustomResourceDefinition": {
			{"established", condition("Established", "True", "InitialNamesAccepted"), "ready", ""},
			{"with a name that is taken", condition("NamesAccepted", "False", "PluralConflict"), "stalled", ""},
		},
		"apiregistration.k8s.io/v1 APIService": {
			{"new", ``, "waiting", "no condition Available"},
			{"without a Service", condition("Available", "False", "ServiceNotFound"), "waiting", "ServiceNotFound"},
			{"available", condition("Available", "True", "Passed"), "ready", ""},
		},
		"autoscaling/v2 HorizontalPodAutoscaler": {
			{"new", ``, "ready", ""},
			{"without a target", condition("AbleToScale", "False", "FailedGetScale"), "waiting", "FailedGetScale"},
			{"with a rival", condition("ScalingActive", "False", "AmbiguousSelector"), "waiting", "AmbiguousSelector"},
			{"without metrics yet", condition("ScalingActive", "False", "FailedGetResourceMetric"), "ready", ""},
			{"of a target at zero", condition("ScalingActive", "False", "ScalingDisabled"), "ready", ""},
		},
		"policy/v1 PodDisruptionBudget": {
			{"used up", condition("DisruptionAllowed", "False", "InsufficientPods"), "ready", ""},
			{"not computed", condition("DisruptionAllowed", "False", "SyncFailed"), "waiting", "SyncFailed"},
		},
		"certificates.k8s.io/v1 CertificateSigningRequest": {
			{"new", ``, "waiting", "approved"},
			{"approved", condition("Approved", "True", "KubectlApprove"), "waiting", "issued"},
			{"issued", `status: {certificate: eA==}`, "ready", ""},
			{"denied", condition("Denied", "True", "KubectlDeny"), "failed", "KubectlDeny"},
		},
		"flowcontrol.apiserver.k8s.io/v1 FlowSchema": {
			{"without its priority level", condition("Dangling", "True", "NotFound"), "waiting", "NotFound"},
			{"with it", condition("Dangling", "False", "Found"), "ready", ""},
		},
		// It shares a built-in kind's name, and none of its rules.
		"example.com/v1 Service": {
			{"new", ``, "waiting", "no controller"},
			{"ready", `spec: {type: LoadBalancer}, ` + condition("Ready", "True", "Done"), "ready", ""},
			{"stalled", condition("Stalled", "True", "BadSpec"), "stalled", ""},
			{"with a generation as text", `metadata: {generation: 2}, status: {observedGeneration: "1"}`, "waiting", "generation 2"},
			{"with odd conditions", `status: {conditions: fine}`, "stalled", "cannot be read"},
		},
	} {
		apiVersion, kind, _ := strings.Cut(kind, " ")
		for _, c := range examples {
			t.Run(kind+" "+c.name, func(t *testing.T) {
				object := parse(t, apiVersion, kind, c.fields)
				resource := kube.Resource{Group: object.GroupVersionKind().Group, Kind: kind, HasStatus: true}
				got := StatusOf(resource.Ref("", "example"), object, "")
				if got.outcome() != c.want || !strings.Contains(got.Reason, c.reason) {
					t.Errorf("it is %s (%s), want %s (%s)", got.outcome(), got.Reason, c.want, c.reason)
				}
			})
		}
	}
}

func TestANamedConditionReplacesTheKindsRule(t *testing.T) {
	job := parse(t, "batch/v1", "Job", `metadata: {generation: 2}, status: {conditions: [
		{type: Synced, status: "True"}, {type: Degraded, status: "False"}, {type: Old, status: "True", observedGeneration: 1}]}`)
	for condition, want := range map[string]bool{"Synced": true, "Degraded=false": true, "Degraded": false, "Old": false, "Absent": false} {
		if got := StatusOf(kube.Jobs.Ref("", "example"), job, condition); got.Ready != want {
			t.Errorf("for %s, got %+v, want ready to be %t", condition, got, want)
		}
	}
}
