// Package eval runs parsed templates.
package eval

import (
	"context"
	"errors"
	"fmt"

	"github.com/planrun/planrun/templates/internal/builtin"
	"github.com/planrun/planrun/templates/internal/syntax"
	"github.com/planrun/planrun/templates/internal/value"
)

const (
	// maxCalls bounds macros, includes and recursive loops inside each other.
	maxCalls = 200
	// maxNodes bounds the nodes being evaluated at once, and so Go's stack.
	maxNodes = 10_000
)

var (
	errRecursion = fmt.Errorf("macros, includes or loops call each other more than %d deep; look for endless recursion", maxCalls)
	errNesting   = fmt.Errorf("an expression or a chain of elif nests deeper than %d levels", maxNodes)
)

// ErrNoTemplate is what a [Loader]'s error matches if there is no such template.
var ErrNoTemplate = errors.New("there is no template")

// A Loader returns the template that the one called from means by name.
type Loader func(name value.Text, from string) (*syntax.Template, error)

// A run is the state of one rendering.
type run struct {
	*value.Budget
	library *builtin.Library
	load    Loader
	// modules are the files imported without context, which run only once.
	modules      map[*syntax.Template]*module
	calls, nodes int
}

// Render runs t. Its errors are of type [*syntax.Error].
func Render(ctx context.Context, library *builtin.Library, load Loader, t *syntax.Template, vars map[string]any) (value.Text, []Origin, error) {
	r := &run{Budget: value.NewBudget(ctx), library: library, load: load, modules: map[*syntax.Template]*module{}}
	out := &writer{tracksOrigins: true}
	if _, err := r.template(t, &scope{given: vars}, out); err != nil {
		return value.Text{}, nil, err
	}
	text, err := out.Text()
	return text, out.origins, err
}

// A frame is the scope, file and output in which a statement runs.
type frame struct {
	*run
	*scope
	file *file
	out  *writer
}

// nested returns f with a scope of its own.
func (f frame) nested() frame {
	f.scope = &scope{parent: f.scope}
	return f
}

// capture returns what body writes, in a scope of its own.
func (f frame) capture(body func(frame) error) (any, error) {
	f.out = new(writer)
	if err := f.enter(func() error { return body(f.nested()) }); err != nil {
		return nil, err
	}
	return f.out.Text()
}

func (r *run) enter(body func() error) error {
	defer func() { r.calls-- }()
	if r.calls++; r.calls > maxCalls {
		return errRecursion
	}
	return body()
}

// descend starts on a node. The caller ends it with [run.ascend].
func (r *run) descend() error {
	if r.nodes++; r.nodes > maxNodes {
		return errNesting
	}
	return r.Step()
}

// ascend ends n, and gives err its position if it has none yet.
func (r *run) ascend(n syntax.Node, err error) error {
	r.nodes--
	if err == nil || errors.Is(err, errBreak) || errors.Is(err, errContinue) {
		return err
	}
	if _, placed := errors.AsType[*syntax.Error](err); placed {
		return err
	}
	return &syntax.Error{At: n.Pos(), Err: err}
}
