package validate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/internal/workspace"
)

// A Report is what was found of a workspace in one environment.
type Report struct {
	Faults []Fault
	// Unchecked says what could not be judged, and Warnings what is odd but may be meant.
	Unchecked, Warnings []string
	// Folders are those of the services' taskservs.
	Folders           []string
	Services, Objects int
}

// Options are the choices for [Workspace].
type Options struct {
	// Services names those to report on. With none, it is all.
	Services []string
	// CRDs are those that the cluster has from elsewhere.
	CRDs []*kube.Object
	// InputsOptional passes over a service whose inputs were not given.
	InputsOptional bool
}

// A serviceCheck is one service, with its objects and the faults found so far.
type serviceCheck struct {
	*workspace.Service
	validation
	objects []object
}

// Workspace checks all that up would deploy. It goes on past a service's faults, to find those of the others.
func Workspace(ctx context.Context, space *workspace.Workspace, options Options) (Report, error) {
	chosen, err := space.Named(options.Services...)
	if err != nil {
		return Report{}, err
	}
	var report Report
	failures, err := space.EvaluateEach(ctx)
	report.addFaults("", err)

	// Even a service that is not chosen, or is external, may bring CRDs.
	loaded := slices.DeleteFunc(slices.Clone(space.Services), func(service *workspace.Service) bool { return service.Taskserv == nil || failures[service] != nil })
	all := make([]*serviceCheck, len(loaded))
	_ = loaded.Each(func(service *workspace.Service) error {
		all[slices.Index(loaded, service)] = render(ctx, service)
		return nil
	})
	crds := slices.Clone(options.CRDs)
	for _, c := range all {
		for _, o := range c.objects {
			crds = append(crds, o.Object)
		}
	}
	schemas := NewSchemas(crds...)

	for _, service := range chosen {
		report.Folders = append(report.Folders, service.Dir())
		if err := failures[service]; err != nil {
			report.addFailure(service, err, options)
		} else if i := slices.Index(loaded, service); i >= 0 && !service.External {
			report.add(all[i], schemas)
		}
	}
	sound := slices.DeleteFunc(loaded.Own(), func(service *workspace.Service) bool { return !service.Bundle.Complete() })
	report.addFaults("", sound.RefuseOverlap())
	return report, ctx.Err()
}

// render gives a service its bundle, with the charts as they are offline.
func render(ctx context.Context, service *workspace.Service) *serviceCheck {
	t := service.Taskserv
	c := &serviceCheck{Service: service, validation: validation{folder: t.Folder, used: map[string]bool{}, mask: t.Mask}}
	plans := c.plansOf(ctx, t)
	c.objects = declaredBy(plans...)
	if !t.IsSource() { // how a chart rolls out is not its user's to mend
		c.checkOrder(t, plans, c.objects)
	}
	c.add(t.MisspeltValues(sync.OnceValue(func() []byte {
		var contents []any
		for _, o := range c.objects {
			contents = append(contents, o.Object.Object, fmt.Sprintf("%s", kube.SecretData(o.Object)))
		}
		encoded, _ := json.Marshal(contents) // they came from YAML
		return encoded
	})))

	service.Bundle = t.BundleFor(ctx, actions.For, nil, bundle.Init)
	if _, err := service.Bundle.Select(bundle.Init); len(c.faults) == 0 {
		c.add(err) // such as a patch that matches nothing
	}
	return c
}

func (r *Report) add(c *serviceCheck, schemas *Schemas) {
	var unknown []string
	seen := map[kube.ID]bool{}
	for _, o := range c.objects {
		seen[o.id] = true
		c.add(o.fault(schemas.Check(o.Object, c.Bundle.Placeholders...)...))
		if schemas.lacksCRD(o.Object) {
			unknown = append(unknown, o.id.GroupKind().String())
		}
	}
	r.Services, r.Objects = r.Services+1, r.Objects+len(seen)
	for _, fault := range c.faults {
		r.Faults = append(r.Faults, Fault{Message: c.mask.Text(fault.Message), Service: c.Name})
	}
	if len(c.faults) == 0 {
		for _, warning := range c.Taskserv.Warnings() {
			r.Warnings = append(r.Warnings, fmt.Sprintf("service %s: %s", c.Name, warning))
		}
	}
	for _, file := range c.Taskserv.Undecrypted() {
		r.skip(c.Service, "the values in %s, which cannot be decrypted here; its keys and their types were checked", file)
	}
	if unknown != nil {
		r.skip(c.Service, "the fields of %s, for want of a CRD; give one with --crds", strings.Join(text.Union(unknown), ", "))
	}
}

// addFailure is for a service that could not be evaluated, which may be no fault of its own.
func (r *Report) addFailure(service *workspace.Service, err error, options Options) {
	_, needsKey := errors.AsType[*taskserv.PlaceholderError](err)
	_, needsInput := errors.AsType[*workspace.UnsetError](err)
	switch {
	case needsInput && service.External:
	case needsKey, needsInput && options.InputsOptional, errors.Is(err, workspace.ErrNoOutputs):
		r.skip(service, "%v", err)
	default:
		r.addFaults(service.Name, err)
	}
}

func (r *Report) addFaults(service string, err error) {
	var v validation
	v.add(err)
	for _, fault := range v.faults {
		r.Faults = append(r.Faults, Fault{Message: fault.Message, Service: service})
	}
}

func (r *Report) skip(service *workspace.Service, format string, args ...any) {
	r.Unchecked = append(r.Unchecked, "service "+service.Name+": "+fmt.Sprintf(format, args...))
}
