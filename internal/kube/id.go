package kube

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// An ID names an object under any version of its API.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// IDOf returns the object's ID.
func IDOf(object *Object) ID {
	kind := object.GroupVersionKind()
	return ID{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + "/" + id.Name
	}
	return id.Kind + "/" + id.Namespace + "/" + id.Name
}

// In returns the ID with the namespace, if it has none.
func (id ID) In(namespace string) ID {
	id.Namespace = cmp.Or(id.Namespace, namespace)
	return id
}

// ClusterWide returns the ID without a namespace.
func (id ID) ClusterWide() ID {
	id.Namespace = ""
	return id
}

// Compare orders IDs.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Group, other.Group), cmp.Compare(id.Kind, other.Kind),
		cmp.Compare(id.Namespace, other.Namespace), cmp.Compare(id.Name, other.Name))
}

// GroupKind returns the object's kind.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

// Is reports whether the object is of one of the resources' kinds.
func (id ID) Is(resources ...Resource) bool {
	for _, resource := range resources {
		if id.Group == resource.Group && id.Kind == resource.Kind {
			return true
		}
	}
	return false
}

// HasRollout reports whether the object is a workload that replaces its pods when
// its template changes.
func (id ID) HasRollout() bool { return id.Is(Deployments, StatefulSets, DaemonSets) }

// RunsPods reports whether the object is a workload of any kind.
func (id ID) RunsPods() bool { return id.HasRollout() || id.Is(ReplicaSets, Jobs, Pods) }
