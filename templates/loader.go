package templates

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/templates/internal/eval"
	"github.com/planrun/planrun/templates/internal/syntax"
	"github.com/planrun/planrun/templates/internal/value"
)

const (
	maxFileSize = 8 << 20
	libPrefix   = "lib/"
)

// template returns the parsed file at name, from the folder's root.
func (r *folder) template(name string) (*syntax.Template, error) {
	r.mu.Lock()
	parse, ok := r.parsed[name]
	if !ok {
		parse = sync.OnceValues(func() (*syntax.Template, error) { return r.parse(name) })
		r.parsed[name] = parse
	}
	r.mu.Unlock()
	return parse()
}

func (r *folder) parse(name string) (*syntax.Template, error) {
	shown := path.Join(r.dir, name)
	source, err := r.read(name)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	t, err := syntax.Parse(shown, source)
	if err != nil {
		return nil, err
	}
	for _, use := range t.Required {
		if err := r.library.Check(use); err != nil {
			return nil, &syntax.Error{At: use.Pos(), Err: err}
		}
	}
	return t, nil
}

func (r *folder) read(name string) (string, error) {
	// Opening a named pipe would block for ever.
	if info, err := fs.Stat(r.files, name); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", errors.New("not a regular file")
	}
	file, err := r.files.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	source, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(source) > maxFileSize {
		return "", fmt.Errorf("the template is larger than %d MiB; split it", maxFileSize>>20)
	}
	return string(source), err
}

// resolve finds an included file: beside the including one, then in
// templates/, then from the folder's root, then in the shared lib/.
func (r *Renderer) resolve(name value.Text, from string) (*syntax.Template, error) {
	from = r.nameOf(from)
	var tried []string
	for _, dir := range []string{path.Dir(from), "templates", "."} {
		candidate := path.Join(dir, name.S)
		if path.IsAbs(name.S) || !fs.ValidPath(candidate) {
			continue
		}
		t, err := r.template(candidate)
		if shared, inLib := strings.CutPrefix(candidate, libPrefix); inLib && r.lib != nil && errors.Is(err, fs.ErrNotExist) {
			t, err = r.lib.template(shared)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return t, err
		}
		tried = append(tried, candidate)
	}
	if len(tried) == 0 {
		return nil, fmt.Errorf("%s is outside the taskserv's folder", name.Shown())
	}
	return nil, &missingError{r, name, tried}
}

// nameOf turns a template's path, as messages show it, into its name from the folder's root.
func (r *Renderer) nameOf(shown string) string {
	if r.lib != nil {
		name, inLib := strings.CutPrefix(shown, r.lib.dir+"/")
		r.lib.mu.Lock()
		defer r.lib.mu.Unlock()
		if inLib && r.lib.parsed[name] != nil {
			return libPrefix + name
		}
	}
	if r.dir == "." {
		return shown
	}
	return strings.TrimPrefix(strings.TrimPrefix(shown, r.dir), "/")
}

// A missingError looks for a suggestion only if it is shown, which under
// "ignore missing" it never is.
type missingError struct {
	in    *Renderer
	name  value.Text
	tried []string
}

func (e *missingError) Error() string {
	var names []string
	for _, candidate := range e.tried {
		entries, _ := fs.ReadDir(e.in.files, path.Dir(candidate)) // no folder, no suggestions
		if shared, inLib := strings.CutPrefix(candidate, libPrefix); inLib && e.in.lib != nil {
			more, _ := fs.ReadDir(e.in.lib.files, path.Dir(shared))
			entries = append(entries, more...)
		}
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return fmt.Sprintf("%v %s%s", eval.ErrNoTemplate, e.name.Shown(), suggest.Hint(path.Base(e.name.S), names))
}

func (e *missingError) Unwrap() error { return eval.ErrNoTemplate }
