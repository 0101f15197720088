package taskserv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/templates"
)

// suffixes are what may follow a step's `file` in its template's name.
var suffixes = []string{".yaml.j2", ".yml.j2", ".yaml", ".yml", ".j2", ""}

// attachFiles renders the steps' templates. The pre and post steps of a blank step
// never run, so they are not rendered: they may need values that are switched off.
func (t *Taskserv) attachFiles(ctx context.Context, steps []engine.Step, sourced map[*engine.File]bool) error {
	var faults []error
	for i := range steps {
		step := &steps[i]
		if step.File != nil && !sourced[step.File] {
			file, err := t.File(ctx, step.File.Name)
			if err != nil {
				faults = append(faults, &engine.StepError{Step: step, Err: err})
				file = &engine.File{Name: step.File.Name, Blank: true}
			}
			step.File = file
		}
		if !step.Blank() {
			faults = append(faults, t.attachFiles(ctx, step.Pre, sourced), t.attachFiles(ctx, step.Post, sourced))
		}
	}
	return errors.Join(faults...)
}

// File renders the template that a step's `file` names, and parses it if it is YAML.
func (t *Taskserv) File(ctx context.Context, name string) (*engine.File, error) {
	if file := t.files[name]; file != nil {
		return file, nil
	}
	template, out, err := t.render(ctx, name)
	if err != nil {
		return nil, err
	}
	file := &engine.File{Name: name, Path: path.Join(t.Folder.Path, template), Text: out.Text, Blank: manifest.Blank(out.Text)}
	if ext := path.Ext(strings.TrimSuffix(template, ".j2")); !file.Blank && (ext == ".yaml" || ext == ".yml") {
		if file.Documents, err = manifest.Parse(file.Path, out); err != nil {
			err = errors.Join(err, t.Folder.CheckSuffix(template))
		}
	}
	// Also after a parse error, whose excerpt must be masked.
	t.registerSecrets(file, out)
	if err != nil {
		return nil, err
	}
	if file.Documents, err = t.patcher.Apply(file.Documents); err != nil {
		return nil, err
	}
	if err := t.checkDuplicateObjects(file); err != nil {
		return nil, err
	}
	t.files[name] = file
	return file, nil
}

// Text renders a template without parsing it.
func (t *Taskserv) Text(ctx context.Context, name string) (string, error) {
	_, out, err := t.render(ctx, name)
	if err != nil {
		return "", err
	}
	return out.Text, nil
}

func (t *Taskserv) render(ctx context.Context, name string) (template string, out *templates.Output, err error) {
	if template, err = t.Folder.Template(name); err != nil {
		return "", nil, err
	}
	if strings.HasSuffix(template, ".j2") {
		renderer := t.Folder.renderer
		if !t.confined {
			renderer = renderer.WithLib(t.loader.Shared)
		}
		out, err = renderer.Render(ctx, template, map[string]any{"taskserv": t.variables})
		return template, out, err
	}
	content, err := text.Read(t.Folder.Files, template)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", t.Folder.Path, err)
	}
	return template, &templates.Output{Text: string(text.Clean(content))}, nil
}

// Template returns the path, within the folder, of the template that a step's `file` names.
func (f *Folder) Template(name string) (string, error) {
	if !fs.ValidPath(name) {
		return "", fmt.Errorf("file %q must name a template inside %s/templates", name, f.Path)
	}
	var found []string
	for _, suffix := range suffixes {
		candidate := "templates/" + name + suffix
		info, err := fs.Stat(f.Files, candidate)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("%s: %w", f.Path, err)
		}
		if err == nil && !info.IsDir() {
			found = append(found, candidate)
		}
	}
	switch len(found) {
	case 0:
		names := f.Templates()
		for i, file := range names {
			names[i] = TemplateName(file)
		}
		return "", fmt.Errorf("there is no %s/templates/%s.yaml.j2%s", f.Path, name, suggest.Hint(name, names))
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("%s: %q could mean %s; keep one", f.Path, name, strings.Join(found, " or "))
}

var usesValues = regexp.MustCompile(`\{[{%][^{}\n]*\btaskserv[.\[]`)

// CheckSuffix reports a manifest that is written as a template, but not named as one.
func (f *Folder) CheckSuffix(template string) error {
	if ext := path.Ext(template); ext != ".yaml" && ext != ".yml" {
		return nil
	}
	content, _ := text.Read(f.Files, template) // rendering reports an unreadable file
	content = text.Clean(content)
	at := usesValues.FindIndex(content)
	if at == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: this is Jinja, but the file is used as it is; rename it to %s.j2",
		path.Join(f.Path, template), 1+bytes.Count(content[:at[0]], []byte("\n")), path.Base(template))
}

// Templates lists, in order, the paths of the folder's templates.
func (f *Folder) Templates() []string {
	var files []string
	// A folder with no templates is not an error.
	_ = fs.WalkDir(f.Files, "templates", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && !strings.HasSuffix(file, "~") {
			files = append(files, file)
		}
		return nil
	})
	return files
}

// TemplateName is the `file` by which a step names the template at this path.
func TemplateName(file string) string {
	suffix := suffixes[slices.IndexFunc(suffixes, func(s string) bool { return strings.HasSuffix(file, s) })]
	return strings.TrimSuffix(strings.TrimPrefix(file, "templates/"), suffix)
}
