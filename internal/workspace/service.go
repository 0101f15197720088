package workspace

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/internal/values"
)

// A Service is one instance of a taskserv in a workspace.
type Service struct {
	Name     string
	Requires Services
	// External means that someone else deploys it.
	External bool
	// Unset is an [*UnsetError] if the service uses an input that was not given.
	// Its Taskserv then has only a name and a namespace.
	Unset error
	// Taskserv is set by [Workspace.Evaluate], and Bundle by [Fleet.Render].
	Taskserv *taskserv.Taskserv
	Bundle   *bundle.Bundle

	folder    *taskserv.Folder
	record    serviceRecord
	readsFrom []string // the services whose outputs it reads
	layers    []layer
	// unnamed is set if even its name or namespace lacks an input.
	unnamed error
}

// Dir is the folder of the service's taskserv, if it has one on disk.
func (s *Service) Dir() string {
	if s.folder == nil || s.record.isSource() {
		return ""
	}
	return s.folder.Dir
}

// needs names the services that must be up before this one. What an external
// service requires is for whoever deploys it.
func (s *Service) needs() []string {
	if s.External {
		return s.readsFrom
	}
	return slices.Concat(s.record.Requires, s.readsFrom)
}

// A layer is a record of values, and the field of planrun.ncl that holds it.
type layer struct {
	field  values.Path
	record map[string]any
}

// Services lists services, each after those that it requires.
type Services []*Service

// order links services to those that they require or read outputs of.
func order(services map[string]*Service) (Services, error) {
	names := slices.Sorted(maps.Keys(services))
	var ordered Services
	placed := map[string]bool{}
	var place func(path []string) error
	place = func(path []string) error {
		name := path[len(path)-1]
		service, first := services[name], slices.Index(path, name)
		switch {
		case service == nil:
			return fmt.Errorf("%s: there is no service %q%s", strings.Join(path, " -> "), name, suggest.Hint(name, names))
		case first < len(path)-1:
			return fmt.Errorf("the services require each other in a cycle: %s", strings.Join(path[first:], " -> "))
		case placed[name]:
			return nil
		}
		for _, required := range text.Union(service.needs()) {
			if err := place(append(path, required)); err != nil {
				return err
			}
			service.Requires = append(service.Requires, services[required])
		}
		placed[name], ordered = true, append(ordered, service)
		return nil
	}
	for _, name := range names {
		if err := place([]string{name}); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

// Names lists the services' names.
func (s Services) Names() (names []string) {
	for _, service := range s {
		names = append(names, service.Name)
	}
	return names
}

// Named returns the services with these names, or all if there are none.
func (s Services) Named(names []string) (Services, error) {
	known := s.Names()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s has no service %q%s", FileName, name, suggest.Hint(name, known))
		}
	}
	return slices.DeleteFunc(slices.Clone(s), func(service *Service) bool {
		return len(names) > 0 && !slices.Contains(names, service.Name)
	}), nil
}

// WithRequirements returns the services and all that they require, in order.
func (s Services) WithRequirements() (ordered Services) {
	placed := map[*Service]bool{}
	var place func(Services)
	place = func(services Services) {
		for _, service := range services {
			if !placed[service] {
				placed[service] = true
				place(service.Requires)
				ordered = append(ordered, service)
			}
		}
	}
	place(s)
	return ordered
}

// with appends those of the others that s lacks.
func (s Services) with(others ...*Service) Services {
	for _, other := range others {
		if !slices.Contains(s, other) {
			s = append(s, other)
		}
	}
	return s
}

// Each does offline work for every service, on all processors, and returns the
// faults of all, each under its service's name.
func (s Services) Each(work func(*Service) error) error {
	return fanout.All(len(s), runtime.GOMAXPROCS(0), func(i int) error { return s[i].fault(work(s[i])) })
}

func (s *Service) fault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("service %s: %w", s.Name, err)
}
