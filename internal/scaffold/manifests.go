package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/templates"
)

// An object is one of the user's manifests. Each gets a template of its
// own, so that delete can remove a Deployment and keep the claim beside it.
type object struct {
	*kube.Object
	id kube.ID
	// template names its template, and origin is the file and line that it came from.
	template, origin string
	text             string
	phase            phase
}

// readManifests reads a pipe, a file or a folder, and names the objects' templates.
func (d *Draft) readManifests(ctx context.Context, path string) (objects []object, err error) {
	if text.IsStream(path) {
		objects, err = d.readStream(ctx, path)
	} else {
		objects, err = d.readFiles(path)
	}
	return objects, errors.Join(err, nameTemplates(objects))
}

func (d *Draft) readStream(ctx context.Context, path string) ([]object, error) {
	content, err := text.ReadStream(ctx, path)
	if err != nil {
		return nil, err
	}
	objects, err := d.parse(text.StreamName(path), content)
	if err == nil && len(objects) == 0 {
		err = fmt.Errorf("%s holds no manifests to install; has the command that writes it failed?", text.StreamName(path))
	}
	return objects, err
}

// readFiles reads a file, or those in and under a folder.
func (d *Draft) readFiles(root string) (objects []object, err error) {
	if info, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: no such file or folder", root)
	} else if err == nil && info.IsDir() {
		root += "/" // so that a link to a folder is followed
	}
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := path != root && strings.HasPrefix(entry.Name(), ".")
		name := strings.ToLower(entry.Name())
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case name == "chart.yaml":
			return fmt.Errorf("%s is a Helm chart's; name its folder as a `chart` in planrun.ncl, or pipe `helm template` into `planrun new NAME --from -`", path)
		case strings.HasPrefix(name, "kustomization."):
			return fmt.Errorf("%s would be ignored; name its folder as a `kustomize` in planrun.ncl, or pipe `kubectl kustomize` into `planrun new NAME --from -`", path)
		case hidden || entry.IsDir():
			return nil
		case path != root && !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)):
			if text.IsFolder(path) {
				d.warn("%s is left out: it is a link to a folder", path)
			} else if strings.Contains(name, ".yaml.") || strings.Contains(name, ".yml.") || strings.HasSuffix(name, ".j2") {
				d.warn("%s is left out: only .yaml, .yml and .json files are read", path)
			}
			return nil
		}
		content, err := text.ReadPath(path)
		if err != nil {
			return err
		}
		found, err := d.parse(path, content)
		objects = append(objects, found...)
		return err
	})
	if err == nil && len(objects) == 0 {
		err = fmt.Errorf("%s holds neither a taskserv nor manifests", filepath.Clean(root))
	}
	return objects, err
}

// parse returns the objects in a file that an install would create, and warns of the rest.
func (d *Draft) parse(path string, content []byte) (kept []object, err error) {
	found, err := splitObjects(path, content)
	for _, o := range found {
		switch {
		case o.creator() != "":
			d.warn("%s: %s is left out: %s makes it", o.origin, o.id, o.creator())
		case !o.belongsTo(install) && !o.belongsTo(upgrade):
			d.warn("%s: %s is left out: it is a Helm hook for %s; if you need it, give it a step", o.origin, o.id, strings.Join(o.hooks(), " and "))
		case o.isHook() && o.id.Is(kube.Pods):
			d.warn("%s: %s is only applied, where Helm would run it to its end each time; make it a Job, with a 'job step", o.origin, o.id)
			fallthrough
		default:
			kept = append(kept, o)
		}
	}
	return kept, err
}

var documentStart = regexp.MustCompile(`(?m)^---[ \t]*\n`)

func splitObjects(path string, raw []byte) ([]object, error) {
	whole := string(text.Clean(raw))
	documents, err := manifest.Parse(path, &templates.Output{Text: whole})
	if err != nil || len(documents) == 0 {
		return nil, err
	}
	if err := bundle.CheckFile(&engine.File{Path: path, Documents: documents}); err != nil {
		return nil, err
	}

	// A document that stands by itself keeps its text, comments and all.
	texts := map[kube.ID]string{}
	for _, part := range documentStart.Split(whole, -1) {
		if alone, err := manifest.Parse(path, &templates.Output{Text: part}); err == nil && len(alone) == 1 && !strings.HasPrefix(part, "{") {
			texts[kube.IDOf(&kube.Object{Object: alone[0].Content})] = part
		}
	}
	objects := make([]object, len(documents))
	for i, document := range documents {
		content := &kube.Object{Object: document.Content}
		o := object{Object: content, id: kube.IDOf(content), origin: fmt.Sprintf("%s:%d", path, document.Line)}
		o.text = texts[o.id]
		if isExported(content) {
			content, o.text = withoutServerFields(content), ""
		}
		if o.text == "" {
			marshalled, err := manifest.Marshal(content.Object)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", o.origin, err)
			}
			o.text = string(marshalled)
		}
		objects[i] = o
	}
	return objects, nil
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// nameTemplates names each template for its kind, and for its object if there are more of that kind.
func nameTemplates(objects []object) error {
	kinds, origins, taken := map[string]int{}, map[kube.ID]string{}, map[string]bool{"namespace": true}
	for _, o := range objects {
		if first := origins[o.id]; first != "" {
			return fmt.Errorf("%s: %s is at %s already", o.origin, o.id, first)
		}
		origins[o.id] = o.origin
		kinds[o.id.Kind]++
	}
	for i, o := range objects {
		base := o.id.Kind
		if kinds[base] > 1 || o.id.Is(kube.Namespaces) {
			base += "-" + o.id.Name[:min(len(o.id.Name), 100)]
		}
		base = unsafeInName.ReplaceAllString(strings.ToLower(base), "-")
		name := base
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		taken[name], objects[i].template = true, name
	}
	return nil
}
