package logs

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
)

// maxOwnerDepth ends the walk up a cycle of owners.
const maxOwnerDepth = 8

// A finder tells an instance's pods from others by their owners. Labels would
// miss the pods of a CronJob or an operator, and could match another's.
type finder struct {
	state     *pass.State
	inventory *journal.Inventory
	owners    map[types.UID]bool
}

func newFinder(s *pass.State) finder {
	return finder{state: s, inventory: journal.NewInventory(s.Instance, s.Record.Inventory), owners: map[types.UID]bool{}}
}

// namespaces lists those in which the instance may have pods.
func (f finder) namespaces() []string {
	found := map[string]bool{f.state.Namespace: true}
	for _, entry := range f.state.Record.Inventory {
		if entry.Namespace != "" && (entry.RunsPods() || entry.Kind == "CronJob" || kube.Resource{Group: entry.Group}.IsCustom()) {
			found[entry.Namespace] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func (f finder) owns(ctx context.Context, object *kube.Object, depth int) (bool, error) {
	// A controller may copy annotations to what it makes, which is then right too.
	if f.inventory.OwnerOf(object) != "" || depth == maxOwnerDepth {
		return f.inventory.Owns(object), nil
	}
	for _, reference := range object.GetOwnerReferences() {
		owned, known := f.owners[reference.UID]
		if !known {
			owner, err := f.owner(ctx, object, reference)
			if owner != nil {
				owned, err = f.owns(ctx, owner, depth+1)
			}
			if err != nil {
				return false, err
			}
			f.owners[reference.UID] = owned
		}
		if owned {
			return true, nil
		}
	}
	return false, nil
}

// owner goes straight from a pod to its Deployment, which saves a request and the right to make it.
func (f finder) owner(ctx context.Context, object *kube.Object, reference metav1.OwnerReference) (*kube.Object, error) {
	name, hashed := strings.CutSuffix(reference.Name, "-"+object.GetLabels()["pod-template-hash"])
	if hashed && reference.Kind == kube.ReplicaSets.Kind {
		reference.Kind, reference.Name = kube.Deployments.Kind, name
	}
	return f.state.Live.Owner(ctx, object.GetNamespace(), reference)
}

// A container is one run of a pod's container.
type container struct {
	pod      kube.Ref
	uid      types.UID
	name     string
	restarts int32
}

// startedIn returns the containers of a pod that have a log, and whether each still runs.
func startedIn(pod *kube.Object) (started []container, running map[container]bool) {
	status, running := kube.Decode[corev1.PodStatus](pod, "status"), map[container]bool{}
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if c.State.Running != nil || c.State.Terminated != nil || c.LastTerminationState.Terminated != nil {
			found := container{kube.Pods.Ref(pod.GetNamespace(), pod.GetName()), pod.GetUID(), c.Name, c.RestartCount}
			started, running[found] = append(started, found), c.State.Running != nil
		}
	}
	return started, running
}
