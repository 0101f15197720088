package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/state"
)

// An Orphan is an instance of this workspace and environment that planrun.ncl no longer has.
type Orphan struct {
	deploy.Listing
	// Reason is "removed", "disabled", or "moved" if its service is now another instance.
	Reason string `json:"reason"`
	// Certain is false if it may be another workspace's: neither has a name, and they share no namespace.
	Certain bool `json:"certain"`
	// Advice says what became of it, and gives the command that removes it.
	Advice string `json:"advice"`
}

// Orphans lists the orphans, including deleted ones that still have a record.
func (f Fleet) Orphans(ctx context.Context) ([]Orphan, error) {
	ctx, cancel := context.WithTimeout(ctx, f.Deployer.Timeout)
	defer cancel()
	declared, namespaces := map[bundle.Instance]bool{}, map[string]bool{}
	for _, service := range f.Workspace.Services {
		declared[service.Taskserv.Instance()] = true
		namespaces[service.Taskserv.Namespace] = namespaces[service.Taskserv.Namespace] || !service.External
	}
	instances, err := f.recorded(ctx, slices.Sorted(maps.Keys(namespaces)))
	if err != nil {
		return nil, err
	}
	instances = slices.DeleteFunc(instances, func(instance bundle.Instance) bool { return declared[instance] })
	orphans := make([]Orphan, len(instances))
	err = fanout.All(len(instances), f.Parallel, func(i int) (err error) {
		orphans[i].Listing, err = f.Deployer.Lookup(ctx, instances[i])
		orphans[i].Certain = f.Workspace.Owner("").Workspace != state.DefaultWorkspace || namespaces[instances[i].Namespace]
		return err
	})
	for i := range orphans {
		f.explain(&orphans[i], orphans)
	}
	return orphans, fanout.First(err)
}

// recorded lists the instances of this workspace and environment. If the user may not list
// across the cluster, it looks only in the given namespaces.
func (f Fleet) recorded(ctx context.Context, namespaces []string) ([]bundle.Instance, error) {
	owner := f.Workspace.Owner("")
	instances, err := owner.Instances(ctx, f.Deployer.Client, "")
	if !apierrors.IsForbidden(err) {
		return instances, err
	}
	found := make([][]bundle.Instance, len(namespaces))
	err = fanout.All(len(namespaces), f.Parallel, func(i int) (err error) {
		found[i], err = owner.Instances(ctx, f.Deployer.Client, namespaces[i])
		return live.IgnoreForbidden(err)
	})
	return slices.Concat(found...), fanout.First(err)
}

func (f Fleet) explain(orphan *Orphan, all []Orphan) {
	w, what := f.Workspace, FileName+" no longer has it"
	orphan.Reason = "removed"
	if service := w.Service(orphan.Service); service != nil {
		orphan.Reason, what = "moved", fmt.Sprintf("the service is now %s", service.Taskserv.Instance())
	} else if slices.Contains(w.disabled, orphan.Service) {
		orphan.Reason, what = "disabled", "the service is not enabled"
	}
	name := orphan.Service
	if name == "" || orphan.Reason == "moved" || len(matching(all, name)) != 1 {
		name = orphan.Instance().String()
	}
	orphan.Advice = fmt.Sprintf("%s is still installed, but %s; %s removes it", orphan.Instance(), what, f.command("down", name))
	if !orphan.Certain {
		orphan.Advice += " (if it is another workspace's, give each a `name`)"
	}
}

// matching returns the orphans that an argument means: by service, or failing that by NAME or NAMESPACE/NAME.
func matching(orphans []Orphan, name string) []Orphan {
	if found := slices.DeleteFunc(slices.Clone(orphans), func(o Orphan) bool { return o.Service != name }); len(found) > 0 {
		return found
	}
	return slices.DeleteFunc(slices.Clone(orphans), func(o Orphan) bool { return o.Name != name && o.Instance().String() != name })
}

// Installed leaves out the orphans that have been deleted.
func Installed(orphans []Orphan) []Orphan {
	return slices.DeleteFunc(slices.Clone(orphans), func(o Orphan) bool { return o.State == deploy.Deleted })
}

// startOrphanSearch looks for orphans in the background. The function that it returns waits, and reports them.
func (f Fleet) startOrphanSearch(ctx context.Context) (report func()) {
	var orphans []Orphan
	done := make(chan error, 1)
	go func() {
		var err error
		orphans, err = f.Orphans(ctx)
		done <- err
	}()
	return func() {
		if err := <-done; err == nil {
			f.ReportOrphans(orphans)
		} else if ctx.Err() == nil {
			f.say(engine.Event{Type: engine.EventWarning, Message: "instances that " + FileName + " no longer has could not be looked for: " + err.Error()})
		}
	}
}

// ReportOrphans emits an event for each orphan that is installed.
func (f Fleet) ReportOrphans(orphans []Orphan) {
	for _, orphan := range Installed(orphans) {
		kind := engine.EventNote
		if orphan.Certain {
			kind = engine.EventWarning
		}
		f.say(engine.Event{Type: kind, Service: orphan.Service, Name: orphan.Name, Namespace: orphan.Namespace, Message: orphan.Advice})
	}
}

func (f Fleet) say(event engine.Event) {
	event.Time = time.Now()
	if f.Deployer.Report != nil {
		f.Deployer.Report(event)
	}
}
