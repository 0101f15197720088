package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
)

// A Cluster is what a chart may learn of the cluster that it is rendered for.
type Cluster interface {
	// Version is Kubernetes' own. APIs lists each GROUP/VERSION and each GROUP/VERSION/KIND.
	Version(ctx context.Context) (string, error)
	APIs(ctx context.Context) ([]string, error)
	// Lookup returns an object, or with no name a list. It is nil if there is none.
	Lookup(ctx context.Context, query Query) (*kube.Object, error)
	// IsInstalled reports whether planrun has installed the instance.
	IsInstalled() bool
	// HelmRevision is that of a release of Helm's own that is being taken over, or 0.
	HelmRevision(ctx context.Context, release string) (int, error)
}

// A Query is the arguments of a template's lookup.
type Query struct{ APIVersion, Kind, Namespace, Name string }

// A Release is a chart as one instance installs it. It is safe for concurrent use.
type Release struct {
	Chart *Chart
	// Name and Namespace are what the templates see.
	Name, Namespace string
	// Instance owns the objects and the generated values, which are kept under Key.
	Instance bundle.Instance
	Key      string
	// KubeVersion is what an offline render is told.
	KubeVersion string
	Mask        *secret.Mask
	// HasPlaceholders means that some values may stand for ones that were not decrypted.
	HasPlaceholders bool

	mu   sync.Mutex
	last *renderer
}

// A Rendering is a release's output for both an install and an upgrade.
type Rendering struct {
	// Install or Upgrade is nil if that did not render, and then has its error.
	Install, Upgrade       *Output
	InstallErr, UpgradeErr error
	// Generated must be in the instance's Secret of that name before any object is applied.
	Generated map[string][]byte
	// HasStandIns means that an offline render has made up generated values.
	HasStandIns bool
	// TakesOver means that Helm has installed the release already.
	TakesOver bool
	// LookedUp lists the objects that the templates asked for.
	LookedUp []Query
}

// Render renders the release for a cluster, or offline if that is nil. It returns
// the last rendering again if nothing that it read has changed.
func (r *Release) Render(ctx context.Context, cluster Cluster) (*Rendering, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	next, err := newRenderer(ctx, r, cluster)
	if err == nil && r.last != nil && r.last.holdsFor(ctx, next) {
		return r.last.result, nil
	}
	if err == nil {
		err = next.render(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.Chart.Path, err)
	}
	r.last = next
	return next.result, nil
}

// A renderer makes one rendering.
type renderer struct {
	*Release
	cluster      Cluster
	capabilities *common.Capabilities
	helmRevision int

	// read holds the answer to each query, so that all executions see the same.
	read   map[Query]*kube.Object
	drawer *drawer
	memory memory
	// pastFirstRevision means that the revision is above 1 if the instance is installed.
	pastFirstRevision bool
	// hidesOwn hides the chart's own objects from it: see [renderer.lookup].
	hidesOwn bool
	result   *Rendering
}

func newRenderer(ctx context.Context, release *Release, cluster Cluster) (r *renderer, err error) {
	r = &renderer{Release: release, cluster: cluster, capabilities: common.DefaultCapabilities.Copy(), read: map[Query]*kube.Object{}}
	version := cmp.Or(release.KubeVersion, DefaultKubeVersion)
	if cluster != nil {
		if version, err = cluster.Version(ctx); err != nil {
			return nil, err
		}
		if r.helmRevision, err = cluster.HelmRevision(ctx, release.Name); err != nil {
			return nil, err
		}
		if release.Chart.mentions("APIVersions") {
			if r.capabilities.APIVersions, err = cluster.APIs(ctx); err != nil {
				return nil, err
			}
		}
	}
	parsed, err := common.ParseKubeVersion(version)
	if err != nil {
		return nil, fmt.Errorf("the Kubernetes version: %w", err)
	}
	r.capabilities.KubeVersion = *parsed
	if wanted := release.Chart.helm.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, parsed.String()) {
		return nil, fmt.Errorf("it needs Kubernetes %s, and this is %s", wanted, version)
	}
	return r, nil
}

// holdsFor reports whether this rendering can be reused: next would read the same from the cluster.
func (r *renderer) holdsFor(ctx context.Context, next *renderer) bool {
	if (r.cluster == nil) != (next.cluster == nil) || r.helmRevision != next.helmRevision || !reflect.DeepEqual(r.capabilities, next.capabilities) {
		return false
	}
	if r.pastFirstRevision && r.cluster.IsInstalled() != next.cluster.IsInstalled() {
		return false
	}
	for query, then := range r.read {
		if now, err := next.get(ctx, query); err != nil || !reflect.DeepEqual(now, then) {
			return false
		}
	}
	return true
}

func (r *renderer) get(ctx context.Context, query Query) (*kube.Object, error) {
	if object, known := r.read[query]; known || r.cluster == nil {
		return object, nil
	}
	object, err := r.cluster.Lookup(ctx, query)
	if err == nil {
		r.read[query] = object
	}
	return object, err
}

// liveOf returns the object that a document stands for, or nil.
func (r *renderer) liveOf(ctx context.Context, document engine.Document) (*kube.Object, error) {
	object := objectOf(document)
	return r.get(ctx, Query{object.GetAPIVersion(), object.GetKind(), cmp.Or(object.GetNamespace(), r.Namespace), object.GetName()})
}

func (r *renderer) render(ctx context.Context) (err error) {
	go r.Chart.crds() //nolint:errcheck // they are parsed meanwhile, and asked for below
	if err := r.recall(ctx); err != nil {
		return err
	}
	r.result = &Rendering{TakesOver: r.helmRevision > 0}
	result := r.result
	// Past the first revision, init declares what update does, so what only an install rendered is a leftover.
	result.Install, result.InstallErr = r.settle(ctx, r.memory.Revision)
	result.Upgrade, result.UpgradeErr = result.Install, result.InstallErr
	switch {
	case !r.Chart.mentions("IsInstall", "IsUpgrade", ".Revision") || isAbandoned(result.InstallErr):
	case r.memory.Revision == 1:
		result.Upgrade, result.UpgradeErr = r.settle(ctx, 2)
	case result.Upgrade == nil && !result.TakesOver: // a chart that refuses an upgrade can still be deleted
		result.Install, result.InstallErr = r.settle(ctx, 1)
	}
	if abandoned, is := errors.AsType[abandonedError](errors.Join(result.InstallErr, result.UpgradeErr)); is {
		return abandoned
	}
	if result.Install == nil && result.Upgrade == nil {
		return result.InstallErr
	}

	crds, err := r.Chart.crds()
	if err != nil {
		return err
	}
	// A first install has no live values to keep, and a chart that refuses an upgrade was rendered as another revision.
	if result.Install != nil && (result.TakesOver || r.drawer.probing && result.Upgrade != nil) {
		if err := r.keepLiveValues(ctx, result.Install, r.memory.Revision); err != nil {
			return err
		}
	}
	for _, output := range slices.Compact([]*Output{result.Install, result.Upgrade}) {
		if output != nil {
			output.CRDs = crds
			r.memory.substitute(output)
		}
	}
	result.Generated = r.remember()
	return nil
}

// execute renders the templates once, as the given revision of the release.
func (r *renderer) execute(ctx context.Context, revision int) (*Output, error) {
	funcs := r.drawer.funcs(r.Chart.sites)
	funcs["lookup"] = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		return r.lookup(ctx, Query{apiVersion, kind, namespace, name})
	}
	release := common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: revision, IsInstall: revision == 1, IsUpgrade: revision > 1}
	files, err := r.Chart.execute(ctx, release, r.capabilities, funcs)
	if err != nil {
		return nil, err
	}
	return r.Chart.output(files)
}
