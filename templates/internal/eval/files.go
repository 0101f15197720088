package eval

import (
	"errors"
	"strings"

	"github.com/planrun/planrun/templates/internal/syntax"
	"github.com/planrun/planrun/templates/internal/value"
)

// A file is a template being run, together with those that it extends.
type file struct {
	*run
	top *scope
	out *writer
	// isolated files were imported or included without context.
	isolated bool
	// exports are the variables and macros that an importer sees.
	exports value.Namespace
	// blocks holds the versions of each block, the most derived first.
	blocks map[string][]*syntax.Block
	// parent is the template to run next, and parentLine the line that named it.
	parent     *syntax.Template
	parentLine int
}

// template runs t with the variables of context, which may be nil.
func (r *run) template(t *syntax.Template, context *scope, out *writer) (*file, error) {
	self := &file{
		run: r, top: &scope{parent: context}, out: out, isolated: context == nil,
		exports: value.Namespace{}, blocks: map[string][]*syntax.Block{},
	}
	self.addBlocks(t)
	return self, self.runChain(t)
}

// define sets a variable, which at the top of a file is an export too.
func (f frame) define(name string, v any) {
	f.set(name, v)
	if f.scope == f.file.top && !strings.HasPrefix(name, "_") {
		f.file.exports[name] = v
	}
}

// missSize is the memory charged for a missing template, since the loader caches the miss.
const missSize = 8 << 10

// find loads the first that exists of the templates that n names.
func (f frame) find(n syntax.Node) (*syntax.Template, error) {
	v, err := f.defined(n)
	if err != nil {
		return nil, err
	}
	names := []any{v}
	if list, ok := v.(*value.List); ok && len(list.Items) > 0 {
		names = list.Items
	}
	var t *syntax.Template
	for _, item := range names {
		name, ok := item.(value.Text)
		if !ok {
			return nil, value.Expected("a file's name", item)
		}
		if err := f.Allocate(closureSize + len(name.S)); err != nil {
			return nil, err
		}
		if t, err = f.load(name, n.Pos().File); !errors.Is(err, ErrNoTemplate) {
			break
		}
		if err := f.Allocate(missSize); err != nil {
			return nil, err
		}
	}
	return t, err
}

func (f frame) include(n *syntax.Include) error {
	if f.muted() {
		return errOutsideBlock
	}
	t, err := f.find(n.File)
	if n.IgnoreMissing && errors.Is(err, ErrNoTemplate) {
		return nil
	}
	if err != nil {
		return err
	}
	context := f.scope
	if !n.WithContext {
		context = nil
	}
	defer f.out.attribute(n.Pos().Line)()
	return f.enter(func() error {
		_, err := f.template(t, context, f.out)
		return err
	})
}

// A module is an imported file.
type module struct{ exports value.Namespace }

func (m *module) Field(name string) (any, bool, error) { return m.exports.Field(name) }

func (m *module) FieldNames() []string { return m.exports.FieldNames() }

func (f frame) importFile(n *syntax.Import) error {
	t, err := f.find(n.File)
	if err != nil {
		return err
	}
	m, err := f.module(t, n.WithContext)
	if err != nil {
		return err
	}
	if n.As != "" {
		f.set(n.As, m)
	}
	for _, alias := range n.Names {
		v, err := f.Index(m, value.Authored(alias.Name), "the imported name "+alias.Name)
		if err != nil {
			return err
		}
		f.set(alias.As, v)
	}
	return nil
}

func (f frame) module(t *syntax.Template, withContext bool) (*module, error) {
	var context *scope
	if withContext {
		context = f.snapshot()
		if err := f.Allocate(closureSize * len(context.names())); err != nil {
			return nil, err
		}
	} else if m, ok := f.modules[t]; ok {
		return m, nil
	}
	m := new(module)
	err := f.enter(func() error {
		imported, err := f.template(t, context, new(writer))
		m.exports = imported.exports
		return err
	})
	if !withContext {
		f.modules[t] = m
	}
	return m, err
}
