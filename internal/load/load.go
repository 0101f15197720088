// Package load finds the taskserv or the workspace that a user names, and
// evaluates it with the values that the user gives.
package load

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/values"
	"github.com/planrun/planrun/internal/workspace"
	"github.com/planrun/planrun/templates"
)

// Options say where to look, and with which values. The package planrun documents them.
type Options struct {
	Dir          string
	Env          string
	Inputs       map[string]string
	InputsFiles  []string
	ValuesFiles  []string
	Values       map[string]any
	Set          []Assignment
	Namespace    string
	Nickel       string
	Actions      engine.Actions
	Progress     func(message string)
	NoDecrypt    bool
	KeysOptional bool
}

// A Loader loads with one set of options. It is not safe for concurrent use.
type Loader struct {
	Options
	// Mask learns the secrets of all that is loaded.
	Mask *secret.Mask

	// KubeVersion is what charts are told offline.
	KubeVersion string

	program *nickel.Program
	store   *source.Store
	shared  *templates.Renderer
	// streams keeps what pipes held, as they can be read only once.
	streams   map[string]values.Set
	workspace *workspace.Workspace
}

// New returns a loader.
func New(options Options, mask *secret.Mask) *Loader {
	options.Dir = cmp.Or(options.Dir, ".")
	return &Loader{Options: options, Mask: mask, streams: map[string]values.Set{}}
}

// Evaluator returns what evaluates taskservs. Its first call finds Nickel, planrun.lock and the shared templates.
func (l *Loader) Evaluator() (taskserv.Loader, error) {
	if l.program == nil {
		program, err := nickel.Find(l.Nickel, l.Mask)
		if err != nil {
			return taskserv.Loader{}, err
		}
		dir := l.Dir
		if path, err := workspace.Find(l.Dir); err == nil {
			dir = filepath.Dir(path)
			l.shared = sharedTemplates(dir)
		}
		l.program, l.store = program, source.NewStore(dir, l.Progress)
	}
	evaluator := taskserv.Loader{Nickel: l.program, Mask: l.Mask, Store: l.store, KubeVersion: l.KubeVersion, Shared: l.shared}
	if l.NoDecrypt {
		evaluator.Decryption = taskserv.DecryptNever
	} else if l.KeysOptional {
		evaluator.Decryption = taskserv.DecryptIfPossible
	}
	return evaluator, nil
}

// ActionsFor returns the actions that a plan may name.
func (l *Loader) ActionsFor(plan *engine.Plan) engine.Actions {
	all := actions.For(plan)
	maps.Copy(all, l.Actions)
	return all
}

// ServiceNamedBy reports whether an argument has the form @SERVICE.
func ServiceNamedBy(arg string) (name string, isService bool) {
	name, isService = strings.CutPrefix(arg, "@")
	return name, isService && !strings.Contains(name, "/")
}

// Workspace reads planrun.ncl, once.
func (l *Loader) Workspace(ctx context.Context) (*workspace.Workspace, error) {
	if l.workspace != nil {
		return l.workspace, nil
	}
	evaluator, err := l.Evaluator()
	if err != nil {
		return nil, err
	}
	inputs, err := l.inputs(ctx, evaluator.Nickel)
	if err == nil {
		l.workspace, err = workspace.Open(ctx, evaluator, l.Dir, workspace.Choice{Environment: l.Env, Inputs: inputs})
	}
	return l.workspace, err
}

// Services evaluates the whole workspace.
func (l *Loader) Services(ctx context.Context) (workspace.Services, error) {
	if l.HasValues() {
		return nil, errors.New("a workspace takes its values and namespaces from planrun.ncl, not from flags")
	}
	space, err := l.Workspace(ctx)
	if err != nil {
		return nil, err
	}
	return space.Services, space.Evaluate(ctx)
}

// Request finds what an argument names, and gathers its values.
func (l *Loader) Request(ctx context.Context, arg string) (evaluator taskserv.Loader, request taskserv.Request, err error) {
	if request, err = l.locate(ctx, arg); err != nil {
		return evaluator, request, err
	}
	if evaluator, err = l.Evaluator(); err != nil {
		return evaluator, request, err
	}
	given, err := l.gather(ctx, evaluator.Nickel, request)
	if request.Source != nil {
		request.Namespace = cmp.Or(l.Namespace, request.Namespace)
	}
	request.Values = request.Values.Then(given)
	return evaluator, request, err
}

func (l *Loader) locate(ctx context.Context, arg string) (request taskserv.Request, err error) {
	name, isService := ServiceNamedBy(arg)
	switch {
	case isService:
		space, err := l.Workspace(ctx)
		if err != nil {
			return request, err
		}
		return space.Request(ctx, name)
	case l.Env != "":
		return request, errors.New("--env is for a workspace, so name one of its services, as @SERVICE")
	case len(l.Inputs)+len(l.InputsFiles) > 0:
		return request, errors.New("inputs are for a workspace, so name one of its services, as @SERVICE")
	}
	request.Folder, err = taskserv.Locate(l.Dir, arg)
	return request, err
}

// Taskserv evaluates the taskserv that an argument names.
func (l *Loader) Taskserv(ctx context.Context, arg string) (*taskserv.Taskserv, error) {
	evaluator, request, err := l.Request(ctx, arg)
	if err != nil {
		return nil, err
	}
	return evaluator.Load(ctx, request)
}

// Identify returns the instance that an argument means. With a namespace, the
// argument may be the instance's own name, so that no checkout is needed.
func (l *Loader) Identify(ctx context.Context, arg string) (instance bundle.Instance, err error) {
	evaluator, request, err := l.Request(ctx, arg)
	if _, missing := errors.AsType[*taskserv.NotFoundError](err); missing && l.Namespace != "" && taskserv.ValidName(arg) {
		return bundle.Instance{Namespace: l.Namespace, Name: arg}, nil
	}
	if err != nil {
		return instance, err
	}
	identified, err := evaluator.Identify(ctx, request)
	if err != nil {
		return instance, err
	}
	return identified.Instance(), nil
}

// sharedTemplates returns those of the lib/ beside planrun.ncl, or nil if there is no such folder.
func sharedTemplates(workspaceDir string) *templates.Renderer {
	dir := filepath.Join(workspaceDir, "lib")
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	return templates.New(root.FS(), dir)
}
