package chart

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/text"
)

// A Server is a cluster, for the charts of one command. It asks once for what they all share.
type Server struct {
	client  *kube.Client
	version func() (string, error)
	apis    func() ([]string, error)
}

// NewServer returns a server whose shared answers are read under ctx.
func NewServer(ctx context.Context, client *kube.Client) *Server {
	return &Server{
		client:  client,
		version: sync.OnceValues(func() (string, error) { return client.Version(ctx) }),
		apis:    sync.OnceValues(func() ([]string, error) { return client.APIs(ctx) }),
	}
}

// A View is a server as one instance sees it. It is a [Cluster].
type View struct {
	*Server
	// Live shares its reads with the run.
	Live      *live.Reader
	Namespace string
	// Installed is whether planrun has installed the instance, and Adopt whether it may take a release over.
	Installed, Adopt bool
	// ComingAPIs are those of the CRDs that required services bring.
	ComingAPIs []string
}

// Version is Kubernetes' own.
func (v View) Version(context.Context) (string, error) { return v.version() }

// APIs lists those that are served, and those that are coming.
func (v View) APIs(context.Context) ([]string, error) {
	served, err := v.apis()
	return text.Union(served, v.ComingAPIs), err
}

// IsInstalled reports whether planrun has installed the instance.
func (v View) IsInstalled() bool { return v.Installed }

// Lookup finds nothing of a kind that the cluster lacks, as its CRD may be yet to come.
func (v View) Lookup(ctx context.Context, query Query) (*kube.Object, error) {
	object, err := v.lookup(ctx, query)
	if v.client.Excuses(err) {
		if query.Kind != kube.Secrets.Kind { // the run says once that it may read none
			kube.Notify(ctx, engine.EventWarning, fmt.Sprintf("not checked: the chart looks up a %s, which this user may not read", query.Kind))
		}
		return nil, nil
	}
	return object, err
}

func (v View) lookup(ctx context.Context, query Query) (*kube.Object, error) {
	resource, err := v.client.Resource(ctx, schema.FromAPIVersionAndKind(query.APIVersion, query.Kind))
	switch {
	case kube.IsUnknownKind(err):
		return nil, nil
	case err != nil:
		return nil, err
	case query.Name != "" && resource.Namespaced && query.Namespace == "":
		return nil, nil
	case query.Name != "":
		return v.Live.Get(ctx, resource.Ref(query.Namespace, query.Name))
	}
	objects, err := v.Live.List(ctx, resource, resource.Ref(query.Namespace, "").Namespace, "")
	items := []any{}
	for _, object := range objects {
		items = append(items, object.Object)
	}
	return &kube.Object{Object: map[string]any{"apiVersion": query.APIVersion, "kind": query.Kind + "List", "items": items}}, err
}

// HelmRevision reads the labels of the Secrets in which Helm keeps a release.
func (v View) HelmRevision(ctx context.Context, release string) (revision int, err error) {
	if !v.Adopt || v.Installed {
		return 0, nil
	}
	stored, err := v.client.Metadata(ctx, kube.Secrets, v.Namespace, metav1.ListOptions{LabelSelector: "owner=helm,status in (deployed,superseded),name=" + release})
	if v.client.Excuses(err) {
		return 0, nil
	}
	for _, secret := range stored {
		number, _ := strconv.Atoi(secret.Labels["version"])
		revision = max(revision, number)
	}
	return revision, err
}
