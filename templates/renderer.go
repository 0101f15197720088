// Package templates renders a taskserv's templates, in the dialect of Jinja2
// 3.1 that docs/templates.md describes. A template renders exactly as Jinja2
// would render it, or it fails with its file and line.
//
// The [Output] also tells which parts of the text came from the values, so
// that a reader of the YAML can make sure that none of them changed its meaning,
// and which came from a secret, so that they can be masked.
//
// The package has its own lexer and parser because those of gonja v2.9.1, the
// most complete Jinja in Go, lose what exactness needs before any extension
// point is reached. Its lexer drops stray characters ({{ 1 $ }} prints 1) and
// runs past the end of the string 'a\\'. Its parser has no inline if inside an
// expression, makes 1 < 5 < 3 true, and applies the filter in a in b | upper
// to the result of the comparison.
package templates

import (
	"context"
	"io/fs"
	"path"
	"sync"

	"github.com/planrun/planrun/templates/internal/builtin"
	"github.com/planrun/planrun/templates/internal/eval"
	"github.com/planrun/planrun/templates/internal/syntax"
)

// A Renderer renders the templates of one folder. It is safe for concurrent
// use, and parses each file once.
type Renderer struct {
	*folder
	// lib, if set, has the files that are imported as lib/NAME.
	lib *folder
}

// A folder is a tree of templates, with those that have been parsed.
type folder struct {
	files   fs.FS
	dir     string
	library *builtin.Library

	mu     sync.Mutex
	parsed map[string]func() (*syntax.Template, error)
}

// New returns a Renderer of the templates in files, which is rooted at the
// taskserv's folder. Errors put dir before the names of files.
func New(files fs.FS, dir string) *Renderer {
	return &Renderer{folder: &folder{
		files: files, dir: path.Clean(dir), library: builtin.NewLibrary(),
		parsed: map[string]func() (*syntax.Template, error){},
	}}
}

// WithLib returns a Renderer whose templates may also include or import the file NAME
// of lib, as "lib/NAME", where their own folder has no such file. lib may be nil.
func (r *Renderer) WithLib(lib *Renderer) *Renderer {
	if lib == nil {
		return r
	}
	return &Renderer{folder: r.folder, lib: lib.folder}
}

// Render renders the template at path, such as "templates/service.yaml.j2".
// If there is none, the error matches [fs.ErrNotExist].
//
// The variables may hold nil, bool, string, json.Number, int, int64, float64,
// [Sensitive], []any and map[string]any. They are never changed.
func (r *Renderer) Render(ctx context.Context, path string, vars map[string]any) (*Output, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t, err := r.template(path)
	if err != nil {
		return nil, err
	}
	text, origins, err := eval.Render(ctx, r.library, r.resolve, t, vars)
	if err != nil {
		return nil, err
	}
	return &Output{Text: text.S, marks: text.Marks, literals: text.Literals, secrets: text.Secrets, origins: origins}, nil
}
