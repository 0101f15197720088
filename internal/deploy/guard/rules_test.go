package guard_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/bundle/bundletest"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/state"
)

type objects = []*kube.Object

// A fakeView is a cluster that holds some objects.
type fakeView struct {
	objects objects
	// needKey is the storage that was written with the instance's Secrets.
	needKey     objects
	uninstalled string
	// listErr fails every list.
	listErr error
}

func (v fakeView) where(matches func(*kube.Object) bool) (objects, error) {
	if v.listErr != nil {
		return nil, v.listErr
	}
	return slices.DeleteFunc(slices.Clone(v.objects), func(o *kube.Object) bool { return !matches(o) }), nil
}

func (v fakeView) find(matches func(*kube.Object) bool) (*kube.Object, error) {
	if i := slices.IndexFunc(v.objects, matches); i >= 0 {
		return v.objects[i], nil
	}
	return nil, nil
}

func (v fakeView) Get(_ context.Context, ref kube.Ref) (*kube.Object, error) {
	return v.find(func(o *kube.Object) bool { return kube.IDOf(o) == ref.ID })
}

func (v fakeView) Claims(_ context.Context, namespace string) (objects, error) {
	return v.where(func(o *kube.Object) bool {
		return kube.IDOf(o).Is(kube.Claims) && (namespace == "" || o.GetNamespace() == namespace)
	})
}

func (v fakeView) BoundClaim(_ context.Context, volume *kube.Object) (*kube.Object, error) {
	return v.find(func(o *kube.Object) bool { return kube.IDOf(o) == volumes.ClaimID(volume) })
}

func (v fakeView) Needing(context.Context, string) (objects, error) { return v.needKey, nil }

func (v fakeView) Owner(_ context.Context, _ string, reference metav1.OwnerReference) (*kube.Object, error) {
	return v.find(func(o *kube.Object) bool { return o.GetUID() == reference.UID })
}

func (v fakeView) CustomResources(context.Context, *kube.Object) (objects, error) {
	return v.where(func(o *kube.Object) bool { return kube.IDOf(o).Is(databases) })
}

func (v fakeView) Contents(_ context.Context, namespace string) (live.Contents, error) {
	contents := live.Contents{Objects: map[kube.Ref]metav1.ObjectMeta{}, ClusterKinds: []string{kube.Nodes.Kind}}
	found, err := v.where(func(o *kube.Object) bool { return o.GetNamespace() == namespace })
	for _, o := range found {
		id := kube.IDOf(o)
		contents.Objects[kube.Resource{Group: id.Group, Kind: id.Kind, Namespaced: true}.Ref(namespace, id.Name)] = metav1.ObjectMeta{
			UID: o.GetUID(), Labels: o.GetLabels(), Annotations: o.GetAnnotations(), OwnerReferences: o.GetOwnerReferences(),
		}
	}
	return contents, err
}

func (v fakeView) IsUninstalled(_ context.Context, instance bundle.Instance) bool {
	return instance.Name == v.uninstalled
}

var databases = kube.Resource{Group: "example.com", Version: "v1", Kind: "Database", Namespaced: true}

func object(resource kube.Resource, name string) *kube.Object {
	o := bundletest.Object(resource, name)
	o.SetUID(types.UID(resource.Kind + "-" + name))
	return o
}

func annotated(o *kube.Object, key, value string) *kube.Object {
	return kube.With(o, value, "metadata", "annotations", key)
}

func ours(o *kube.Object) *kube.Object   { return annotated(o, bundle.OwnerAnnotation, "shop/app") }
func theirs(o *kube.Object) *kube.Object { return annotated(o, bundle.OwnerAnnotation, "shop/other") }
func protected(o *kube.Object) *kube.Object {
	return annotated(o, volumes.ProtectedAnnotation, "true")
}

func childOf(owner, o *kube.Object) *kube.Object {
	o = o.DeepCopy()
	o.SetOwnerReferences([]metav1.OwnerReference{{Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID()}})
	return o
}

// statefulSet makes the claims data-db-N, and deletes them when it is deleted or scaled, as the policy says.
func statefulSet(replicas int64, policy string) *kube.Object {
	return kube.With(object(kube.StatefulSets, "db"), map[string]any{
		"replicas":                             replicas,
		"volumeClaimTemplates":                 []any{map[string]any{"metadata": map[string]any{"name": "data"}}},
		"persistentVolumeClaimRetentionPolicy": map[string]any{"whenDeleted": policy, "whenScaled": policy},
	}, "spec")
}

// A setup is a cluster, and a delete operation that runs on it.
type setup struct {
	view fakeView
	// creates is what init applies, and deletes what delete deletes.
	creates, deletes  objects
	inventory         []state.Entry
	adopt, unrendered bool
}

func (s setup) guard(afterwards ...engine.Step) guard.Guard {
	b := bundletest.Bundle(
		bundletest.Plan(bundle.Init, bundletest.Step("apply", s.creates...)),
		bundletest.Plan(bundle.Delete, append([]engine.Step{bundletest.Step("delete", s.deletes...)}, afterwards...)...),
	)
	if s.unrendered {
		b.Unrendered = []bundle.Unrendered{{Operation: "backup"}}
	}
	return guard.Guard{View: s.view, Task: b.Task(bundle.Delete), Inventory: journal.NewInventory(b.Instance, s.inventory), Adopt: s.adopt}
}

func holding(held ...*kube.Object) setup { return setup{view: fakeView{objects: held}} }

// allowed stands for no refusal.
const allowed guard.Reason = ""

func checkRefusal(t *testing.T, err error, want guard.Reason) {
	t.Helper()
	got := allowed
	if refusal, refused := errors.AsType[*guard.Refusal](err); refused {
		got = refusal.Reason
	} else if err != nil {
		t.Fatal(err)
	}
	if got != want {
		t.Errorf("got the refusal %q (%v), want %q", got, err, want)
	}
}

func TestDeletionsThatLoseDataOrKeysAreRefused(t *testing.T) {
	var (
		claim, setClaim = object(kube.Claims, "data"), object(kube.Claims, "data-db-0")
		volume          = kube.With(object(kube.Volumes, "pv"), map[string]any{"namespace": "shop", "name": "data"}, "spec", "claimRef")
		key, config     = ours(object(kube.Secrets, "app-credentials")), object(kube.ConfigMaps, "config")
		namespace, crd  = object(kube.Namespaces, "shop"), object(kube.CRDs, "databases.example.com")
		database, pod   = object(databases, "main"), object(kube.Pods, "web")
		set             = statefulSet(1, "Retain")
		forbidden       = setup{view: fakeView{listErr: apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))}}
		keyed           = fakeView{objects: objects{key, ours(claim)}, needKey: objects{ours(claim)}}
		tenantState     = kube.With(object(kube.Secrets, "planrun.other"), "other", "metadata", "labels", state.InstanceLabel)
	)
	for _, c := range []struct {
		name string
		setup
		target *kube.Object
		cause  guard.Cause
		want   guard.Reason
	}{
		{"an ordinary object, pruned", holding(protected(claim)), config, guard.ByPrune, allowed},
		{"a claim, by a step", setup{}, claim, guard.ByStep, allowed},
		{"a protected claim", setup{}, protected(claim), guard.ByStep, guard.Protected},
		{"a protected claim, with --adopt", setup{adopt: true}, protected(claim), guard.ByStep, guard.Protected},
		{"a protected volume", setup{}, protected(volume), guard.ByStep, guard.Protected},
		{"the unmarked volume of a protected claim", holding(protected(claim)), volume, guard.ByStep, guard.Protected},
		{"the volume of an ordinary claim", holding(claim), volume, guard.ByStep, allowed},

		{"a claim, pruned", setup{}, claim, guard.ByPrune, guard.HoldsData},
		{"a claim, recreated", setup{}, claim, guard.ByRecreate, guard.HoldsData},
		{"a volume, pruned", setup{}, volume, guard.ByPrune, guard.HoldsData},
		{"a namespace, pruned", setup{}, namespace, guard.ByPrune, guard.HoldsData},
		{"a CRD, recreated", setup{}, crd, guard.ByRecreate, guard.HoldsData},
		{"a key, pruned", setup{}, key, guard.ByPrune, guard.HoldsData},
		{"another Secret, pruned", setup{}, object(kube.Secrets, "tls"), guard.ByPrune, allowed},

		{"a key that no data needs", setup{}, key, guard.ByStep, allowed},
		{"a key whose data stays", setup{view: keyed}, key, guard.ByStep, guard.KeyInUse},
		{"a key whose data goes too", setup{view: keyed, deletes: objects{claim}}, key, guard.ByStep, allowed},
		{"a key whose data is another's, and so stays", setup{view: fakeView{needKey: objects{theirs(claim)}}, deletes: objects{claim}}, key, guard.ByStep, guard.KeyInUse},

		{"the owner of a protected claim", holding(childOf(database, protected(claim))), database, guard.ByStep, guard.Protected},
		{"the owner of that owner", holding(childOf(database, set), childOf(set, protected(claim))), database, guard.ByStep, guard.Protected},
		{"the owner of a claim, by a step", holding(childOf(database, claim)), database, guard.ByStep, allowed},
		{"the owner of a claim, pruned", holding(childOf(database, claim)), database, guard.ByPrune, guard.HoldsData},
		{"the owner of a protected claim, orphaning it", holding(childOf(set, protected(claim))), set, guard.ByOrphaning, allowed},
		{"a pod with an ephemeral claim", holding(childOf(pod, claim)), pod, guard.ByRollout, allowed},
		{"an object beside a cycle of owners", holding(childOf(set, database), childOf(database, set), childOf(set, protected(claim))), config, guard.ByStep, allowed},
		{"a StatefulSet that retains its claims", holding(protected(setClaim)), set, guard.ByStep, allowed},
		{"a StatefulSet that has yet to mark its claims", holding(protected(setClaim)), statefulSet(1, "Delete"), guard.ByStep, guard.Protected},
		{"an ordinary object, without the right to list claims", forbidden, config, guard.ByStep, allowed},

		{"a namespace with our objects", holding(ours(config), ours(claim)), namespace, guard.ByStep, allowed},
		{"a namespace with a protected claim", holding(ours(protected(claim))), namespace, guard.ByStep, guard.Protected},
		{"a namespace with a stranger's object", holding(config), namespace, guard.ByStep, guard.HoldsOthers},
		{"a namespace with another instance's object", holding(theirs(config)), namespace, guard.ByStep, guard.HoldsOthers},
		{"a namespace with the platform's objects", holding(object(kube.ConfigMaps, "kube-root-ca.crt"), object(kube.Events, "e")), namespace, guard.ByStep, allowed},
		{"a namespace with what every namespace has", holding(config, kube.With(config, "kube-node-lease", "metadata", "namespace")), namespace, guard.ByStep, allowed},
		{"a namespace with our workload's pod", holding(ours(set), childOf(set, pod)), namespace, guard.ByStep, allowed},
		{"a namespace with a Node's pod", holding(childOf(object(kube.Nodes, "n"), pod)), namespace, guard.ByStep, guard.HoldsOthers},
		{"a namespace with our StatefulSet's claim", setup{view: fakeView{objects: objects{setClaim}}, creates: objects{set}}, namespace, guard.ByStep, allowed},
		{"a namespace with an installed neighbour's state", holding(tenantState), namespace, guard.ByStep, guard.HoldsOthers},
		{"a namespace with a deleted neighbour's state", setup{view: fakeView{objects: objects{tenantState}, uninstalled: "other"}}, namespace, guard.ByStep, allowed},
		{"a namespace with an object that a step names", setup{view: fakeView{objects: objects{config}}, deletes: objects{config}}, namespace, guard.ByStep, allowed},
		{"the same, if an operation did not render", setup{view: fakeView{objects: objects{config}}, deletes: objects{config}, unrendered: true}, namespace, guard.ByStep, guard.HoldsOthers},
		{"a namespace with a key and its claim", setup{view: keyed}, namespace, guard.ByStep, allowed},
		{"a namespace with the key of a retained volume", setup{view: fakeView{objects: objects{key}, needKey: objects{volume}}}, namespace, guard.ByStep, guard.KeyInUse},
		{"a namespace that cannot be listed", forbidden, namespace, guard.ByStep, guard.Unverifiable},

		{"a CRD with our objects", holding(ours(database)), crd, guard.ByStep, allowed},
		{"a CRD with a stranger's object", holding(database), crd, guard.ByStep, guard.HoldsOthers},
		{"the same, with --adopt", setup{view: fakeView{objects: objects{database}}, adopt: true}, crd, guard.ByStep, allowed},
		{"a CRD with another instance's object, with --adopt", setup{view: fakeView{objects: objects{theirs(database)}}, adopt: true}, crd, guard.ByStep, guard.HoldsOthers},
		{"a CRD whose object owns a protected claim", holding(ours(database), childOf(database, protected(claim))), crd, guard.ByStep, guard.Protected},
		{"a CRD whose objects cannot be listed", forbidden, crd, guard.ByStep, guard.Unverifiable},
	} {
		t.Run(c.name, func(t *testing.T) { checkRefusal(t, c.guard().Check(t.Context(), c.target, c.cause), c.want) })
	}
}

func TestAStatefulSetThatTakesItsClaimsStaysIfTheyCannotBeListed(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	g := setup{view: fakeView{listErr: forbidden}}.guard()
	if err := g.Check(t.Context(), statefulSet(1, "Delete"), guard.ByStep); !errors.Is(err, forbidden) {
		t.Errorf("got %v, want the server's refusal", err)
	}
}

func TestOnlyTheInstancesOwnObjectsAreDeleted(t *testing.T) {
	claim := object(kube.Claims, "data")
	for _, c := range []struct {
		name string
		setup
		target  *kube.Object
		keptFor string
	}{
		{"ours", setup{creates: objects{claim}}, ours(claim), ""},
		{"ours by its UID", setup{creates: objects{claim}, inventory: []state.Entry{{ID: kube.IDOf(claim), UID: string(claim.GetUID())}}}, claim, ""},
		{"made again by hand", setup{creates: objects{claim}, inventory: []state.Entry{{ID: kube.IDOf(claim), UID: "old"}}}, claim, "did not make it"},
		{"another instance's, with --adopt", setup{adopt: true}, theirs(claim), "shop/other"},
		{"declared, but a stranger's", setup{creates: objects{claim}}, claim, "did not make it"},
		{"the same, with --adopt", setup{creates: objects{claim}, adopt: true}, claim, ""},
		{"named only by a delete step", setup{}, claim, ""},
		{"the same, if an operation did not render", setup{unrendered: true}, claim, "backup"},
	} {
		if got := c.guard().NotOwned(c.target); (got == "") != (c.keptFor == "") || !strings.Contains(got, c.keptFor) {
			t.Errorf("%s: kept for %q, want %q", c.name, got, c.keptFor)
		}
	}
}

func TestScalingAwayAProtectedClaimIsRefused(t *testing.T) {
	g := holding(object(kube.Claims, "data-db-2"), protected(object(kube.Claims, "data-db-1"))).guard()
	for _, c := range []struct {
		name     string
		from, to *kube.Object
		want     guard.Reason
	}{
		{"down past an ordinary claim", statefulSet(3, "Delete"), statefulSet(2, "Delete"), allowed},
		{"down past a protected claim", statefulSet(3, "Delete"), statefulSet(1, "Delete"), guard.Protected},
		{"retaining claims", statefulSet(3, "Delete"), statefulSet(1, "Retain"), allowed},
		{"under the live policy", statefulSet(3, "Delete"), statefulSet(1, ""), guard.Protected},
		{"by moving the ordinals", statefulSet(2, "Delete"), kube.With(statefulSet(2, "Delete"), int64(2), "spec", "ordinals", "start"), guard.Protected},
		{"up", statefulSet(1, "Delete"), statefulSet(3, "Delete"), allowed},
		{"a new one", nil, statefulSet(0, "Delete"), allowed},
	} {
		t.Run(c.name, func(t *testing.T) { checkRefusal(t, g.CheckScale(t.Context(), c.to, c.from), c.want) })
	}
}

func TestTheOwnNamespaceStaysWhileItsStateIsNeeded(t *testing.T) {
	namespace, class := object(kube.Namespaces, "shop"), object(kube.StorageClasses, "fast")
	plain := setup{deletes: objects{namespace}}
	for _, c := range []struct {
		name     string
		guard    guard.Guard
		leftover *kube.Object
		want     guard.Reason
	}{
		{"a leftover inside", plain.guard(), object(kube.ConfigMaps, "old"), allowed},
		{"a leftover outside", plain.guard(), class, guard.HoldsState},
		{"a leftover that a step deletes", plain.guard(bundletest.Step("delete", class)), class, allowed},
		{"a later step makes it again", plain.guard(bundletest.Step("apply", namespace)), object(kube.ConfigMaps, "old"), guard.HoldsState},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkRefusal(t, c.guard.CheckOwnNamespace([]kube.ID{kube.IDOf(c.leftover)}), c.want)
		})
	}
}
