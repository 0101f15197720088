package health

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/kube"
)

const (
	usesClaim = `spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}, `
	creating  = `status: {phase: Pending, containerStatuses: [{name: c, state: {waiting: {reason: ContainerCreating}}}]}`
	running   = `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`
	crashing  = `status: {containerStatuses: [{name: c, restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}}]}`

	multiAttach = `FailedAttachVolume: Multi-Attach error for volume "pv1" Volume is already used by pod(s) old`
	detaching   = `FailedAttachVolume: Waiting for detach for volume "pv1" Volume is already used by pod(s) old`
	mountWait   = `FailedMount: Unable to attach or mount volumes: timed out waiting for the condition`
	noSecret    = `FailedMount: MountVolume.SetUp failed for volume "v" : secret "tls" not found`
)

func unschedulable(message string) string {
	return fmt.Sprintf(`status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: %q}]}`, "0/1 nodes are available: "+message)
}

func waitingFor(reason, message string) string {
	return fmt.Sprintf(`status: {containerStatuses: [{name: c, state: {waiting: {reason: %s, message: %q}}}]}`, reason, message)
}

// A rollout is a workload of revision 2, with a pod of that revision and one of revision 1.
type rollout struct {
	kind       kube.Resource // a Deployment by default
	generation int64         // its status is of generation 0
	status     string
	pod, old   string   // their fields, or empty if there is no such pod
	events     []string // of the new pod, as "Reason: message", oldest first
}

func (r rollout) diagnose(t *testing.T) problem {
	t.Helper()
	if r.kind.Kind == "" {
		r.kind = kube.Deployments
	}
	owner := func(uid string) string { return `ownerReferences: [{controller: true, uid: ` + uid + `}]` }
	revision := func(number string) string { return `annotations: {` + revisionAnnotation + `: "` + number + `"}` }
	workload := parse(t, r.kind.APIVersion(), r.kind.Kind, `metadata: {uid: workload, `+revision("2")+`}, status: {updateRevision: "2", `+r.status+`}`)
	workload.SetGeneration(r.generation)

	var objects related
	for _, pod := range []struct{ name, revision, fields string }{{"new", "2", r.pod}, {"old", "1", r.old}} {
		controller := "workload"
		if r.kind == kube.Deployments {
			controller = "set" + pod.revision
			set := parse(t, "apps/v1", "ReplicaSet", `metadata: {uid: `+controller+`, `+revision(pod.revision)+`, `+owner("workload")+`}`)
			objects.replicaSets = append(objects.replicaSets, set)
		}
		if pod.fields != "" {
			objects.pods = append(objects.pods, parse(t, "v1", "Pod", fmt.Sprintf(
				`metadata: {namespace: ns, name: %[1]s, uid: %[1]s, labels: {controller-revision-hash: %q}, %s}, %s`, pod.name, pod.revision, owner(controller), pod.fields)))
		}
	}
	for _, event := range r.events {
		reason, message, _ := strings.Cut(event, ": ")
		objects.events = append(objects.events, parse(t, "v1", "Event", fmt.Sprintf(`involvedObject: {uid: new}, reason: %s, message: %q`, reason, message)))
	}
	return diagnoseWorkload(workload, objects)
}

func TestOnlyWhatWaitingCannotMendIsFatal(t *testing.T) {
	refused := func(message string) string {
		return `conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: ` + message + `}]`
	}
	for name, c := range map[string]struct {
		rollout
		want          severity
		says, missing string
	}{
		"starting":                  {rollout: rollout{pod: creating}, want: none},
		"a bad image":               {rollout: rollout{pod: waitingFor("ImagePullBackOff", "no such image")}, want: fatal, says: "no such image"},
		"a crash loop":              {rollout: rollout{pod: crashing}, want: fatal, says: "3 restarts"},
		"one crash":                 {rollout: rollout{pod: `status: {containerStatuses: [{name: c, state: {terminated: {exitCode: 1}}}]}`}, want: suspect, says: "exit code 1"},
		"a Job's crash loop":        {rollout: rollout{kind: kube.Jobs, pod: crashing}, want: suspect},
		"an old pod's crashes":      {rollout: rollout{pod: creating, old: crashing}, want: none},
		"a stale pod":               {rollout: rollout{kind: kube.StatefulSets, old: crashing}, want: fatal, says: "the stale pod old"},
		"a pod ahead of the status": {rollout: rollout{kind: kube.StatefulSets, generation: 1, old: crashing}, want: none},

		"no room":            {rollout: rollout{pod: unschedulable("1 Insufficient cpu.")}, want: slow, says: "Insufficient cpu"},
		"an unbound claim":   {rollout: rollout{pod: unschedulable("pod has unbound immediate PersistentVolumeClaims.")}, want: slow},
		"an ephemeral claim": {rollout: rollout{pod: unschedulable(`waiting for ephemeral volume controller to create the persistentvolumeclaim "new-v".`)}, want: slow},
		"a lost claim":       {rollout: rollout{pod: unschedulable(`persistentvolumeclaim "data" bound to non-existent persistentvolume "pv1".`)}, want: fatal},
		"no claim":           {rollout: rollout{pod: unschedulable(`persistentvolumeclaim "data" not found.`)}, want: fatal, missing: "PersistentVolumeClaim/ns/data"},
		"no claim, on a node": {
			rollout: rollout{pod: creating, events: []string{`FailedMount: failed to fetch PVC from API server: persistentvolumeclaims "data" not found`}},
			want:    fatal, missing: "PersistentVolumeClaim/ns/data",
		},
		"no ConfigMap":          {rollout: rollout{pod: waitingFor("CreateContainerConfigError", `configmap "env" not found`)}, want: fatal, missing: "ConfigMap/ns/env"},
		"no Secret":             {rollout: rollout{pod: creating, events: []string{noSecret, mountWait}}, want: fatal, missing: "Secret/ns/tls"},
		"a Secret that arrived": {rollout: rollout{pod: `status: {containerStatuses: [{name: c, state: {running: {}}}]}`, events: []string{noSecret}}, want: slow},
		"no CSI driver yet": {
			rollout: rollout{pod: creating, events: []string{mountWait, "FailedMount: driver name csi.example.com not found in the list of registered CSI drivers"}},
			want:    slow, says: "csi.example.com",
		},

		"a quota":                     {rollout: rollout{status: refused("exceeded quota")}, want: fatal, says: "exceeded quota"},
		"a quota, while a pod starts": {rollout: rollout{status: refused("exceeded quota"), pod: creating}, want: slow},
		"a webhook that is starting":  {rollout: rollout{status: refused("failed calling webhook")}, want: slow, says: "webhook"},
	} {
		t.Run(name, func(t *testing.T) {
			got, missing := c.diagnose(t), ""
			if got.missing != nil {
				missing = got.missing.String()
			}
			if got.severity != c.want || missing != c.missing || !strings.Contains(got.message, c.says) {
				t.Errorf("got severity %d, missing %q and %q; want %d, %q and %q", got.severity, missing, got.message, c.want, c.missing, c.says)
			}
		})
	}
}

func TestADeadlockNeedsAnOldPodThatHoldsWhatTheNewOneWants(t *testing.T) {
	const ports = "1 node(s) didn't have free ports for the requested pod ports."
	const singlePod = "1 node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode."
	for name, c := range map[string]struct {
		rollout
		deadlock bool
		want     severity
	}{
		"Multi-Attach":              {rollout{pod: usesClaim + creating, old: usesClaim + running, events: []string{multiAttach}}, true, fatal},
		"Waiting for detach":        {rollout{pod: usesClaim + creating, old: usesClaim + running, events: []string{detaching}}, true, fatal},
		"then the kubelet's wait":   {rollout{pod: usesClaim + creating, old: usesClaim + running, events: []string{detaching, mountWait}}, true, fatal},
		"the old pod has gone":      {rollout{pod: usesClaim + creating, events: []string{detaching}}, false, slow},
		"the old pod was evicted":   {rollout{pod: usesClaim + creating, old: usesClaim + `status: {phase: Failed}`, events: []string{multiAttach}}, false, slow},
		"the old pod has no volume": {rollout{pod: usesClaim + creating, old: running, events: []string{multiAttach}}, false, slow},
		"a ReadWriteOncePod claim":  {rollout{pod: usesClaim + unschedulable(singlePod), old: usesClaim + running}, true, slow},
		"a host port":               {rollout{pod: unschedulable(ports), old: running}, true, slow},
		"another's host port":       {rollout{pod: unschedulable(ports)}, false, slow},
		"the words in an image":     {rollout{pod: usesClaim + waitingFor("ErrImagePull", "Multi-Attach"), old: usesClaim + running}, false, fatal},
	} {
		t.Run(name, func(t *testing.T) {
			got := c.diagnose(t)
			if got.severity != c.want || strings.Contains(got.message, "This is a deadlock") != c.deadlock {
				t.Errorf("got severity %d and %q; want %d, and deadlock to be %t", got.severity, got.message, c.want, c.deadlock)
			}
		})
	}
}
