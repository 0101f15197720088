package purge

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

// deleteState deletes the namespace if it can go, and the state with it. Otherwise it deletes only the state.
func deleteState(ctx context.Context, p *pass.Pass, _ []*apply.Object) ([]engine.Change, error) {
	stored, err := p.Client.Metadata(ctx, kube.Secrets, p.Task.Namespace, metav1.ListOptions{LabelSelector: state.InstanceLabel})
	if err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(slices.Clone(stored), func(item metav1.PartialObjectMetadata) bool { return item.Labels[state.InstanceLabel] != p.Task.Name })
	stays := func(item metav1.PartialObjectMetadata) bool {
		tenant := bundle.Instance{Namespace: item.Namespace, Name: item.Labels[state.InstanceLabel]}
		return tenant != p.Task.Instance && !slices.Contains(p.PurgedFirst, tenant)
	}
	changes, err := p.Deleter.All(ctx, []*apply.Object{{Ref: p.Task.NamespaceRef()}}, func(ctx context.Context, _ *apply.Object, namespace *kube.Object) (engine.Change, error) {
		switch {
		case !isPlanruns(namespace):
			return engine.Change{}, nil
		case slices.ContainsFunc(stored, stays):
			return engine.Change{Verb: engine.Kept, Note: "it goes with the last instance in it"}, nil
		case len(own) < len(stored):
			return engine.Unchecked("", engine.Deleted, "it stays if something is left in it once the others have gone"), nil
		}
		return keptIfRefused(deleteNamespace(ctx, p, namespace))
	})
	if err != nil || p.Journal.Detached() {
		return changes, err
	}
	for _, item := range own {
		changes = append(changes, engine.Change{Object: kube.Secrets.Ref(item.Namespace, item.Name).String(), Verb: engine.Deleted})
	}
	return changes, p.Writer.Afterwards(func() error {
		err := p.State.Store.Remove(ctx)
		if err == nil {
			p.Journal.Detach()
		}
		return err
	})
}

// isPlanruns reports whether an instance in a namespace has made it. Kubernetes' own can only have been adopted.
func isPlanruns(namespace *kube.Object) bool {
	name := kube.Field[string](namespace, "metadata", "name")
	return strings.HasPrefix(kube.Annotation(namespace, bundle.OwnerAnnotation), name+"/") && name != "default" && !strings.HasPrefix(name, "kube-")
}

// deleteNamespace is for the last instance in a namespace, which inherits it from the one that made it.
func deleteNamespace(ctx context.Context, p *pass.Pass, namespace *kube.Object) (engine.Change, error) {
	ref := p.Task.NamespaceRef()
	if p.State.Record.LastDeploy() == nil {
		// The record may have been lost while the instance runs, and the guard lets its own objects go.
		contents, err := p.Live.Contents(ctx, ref.Name)
		if err != nil {
			return engine.Change{}, err
		}
		for object, metadata := range contents.Objects {
			if metadata.Annotations[bundle.OwnerAnnotation] == p.Task.String() {
				return engine.Change{Verb: engine.Kept, Note: "it holds " + object.String() + ", and no record says that delete has run"}, nil
			}
		}
	}
	if !p.Journal.Inventory.Owns(namespace) {
		err := p.Guard.Check(ctx, namespace, guard.ByStep)
		if err == nil {
			namespace, err = p.Writer.Merge(ctx, ref, kube.Patch(p.Task.String(), "metadata", "annotations", bundle.OwnerAnnotation), kube.Manager)
		}
		if err != nil {
			return engine.Change{}, err
		}
	}
	return p.Deleter.Delete(ctx, ref, namespace, guard.ByStep)
}
