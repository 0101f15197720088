package taskserv

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

// Manifests returns the objects of one template, or with no name those that init
// and update create, each once. Namespaced ones get the taskserv's namespace.
func (t *Taskserv) Manifests(ctx context.Context, name string) ([]*kube.Object, error) {
	files, err := t.Files(ctx, name)
	if err != nil {
		return nil, err
	}
	var all []*kube.Object
	for _, file := range files {
		if err := bundle.CheckFile(file); err != nil {
			return nil, err
		}
		for _, manifest := range bundle.ManifestsIn(file, t.Namespace) {
			all = append(all, manifest.Object)
		}
	}
	crds := slices.DeleteFunc(slices.Clone(all), func(m *kube.Object) bool { return !kube.IDOf(m).Is(kube.CRDs) })

	var manifests []*kube.Object
	seen := map[kube.ID]bool{}
	for _, manifest := range all {
		manifest = manifest.DeepCopy()
		if manifest.GetNamespace() == "" && !kube.LooksClusterScoped(kube.IDOf(manifest).GroupKind(), crds) {
			manifest.SetNamespace(t.Namespace)
		}
		if id := kube.IDOf(manifest); !seen[id] {
			seen[id], manifests = true, append(manifests, manifest)
		}
	}
	return manifests, nil
}

// Files renders one template, or with no name those whose objects init and
// update create. Blank ones are left out.
func (t *Taskserv) Files(ctx context.Context, name string) ([]*engine.File, error) {
	if name != "" {
		file, err := t.File(ctx, name)
		if err != nil || file.Blank {
			return nil, err
		}
		return []*engine.File{file}, nil
	}
	var files []*engine.File
	flat := &expansion{required: bundle.Init, flat: true}
	for _, operation := range []string{"init", "update"} {
		plan, err := t.draft(ctx, operation, flat)
		if err != nil {
			return nil, err
		}
		for step := range plan.Active() {
			if actions.Builtin().Effects(plan, step).Creates && step.File != nil && !slices.Contains(files, step.File) {
				files = append(files, step.File)
			}
		}
	}
	return files, t.requirePatchMatches(ctx)
}

// requirePatchMatches reports a service's patch that matches no object of any operation.
func (t *Taskserv) requirePatchMatches(ctx context.Context) error {
	for _, operation := range t.Operations() {
		if t.patcher.RequireMatches() == nil {
			break
		}
		if _, err := t.Draft(ctx, operation); err != nil {
			return nil //nolint:nilerr // the target may be in the operation that does not render
		}
	}
	return t.patcher.RequireMatches()
}

// checkDuplicateObjects refuses an object that a file has both with the taskserv's
// namespace and with none. They are applied concurrently, so either could win.
func (t *Taskserv) checkDuplicateObjects(file *engine.File) error {
	type occurrence struct {
		line      int
		namespace string
	}
	seen := map[kube.ID]occurrence{}
	for _, document := range file.Documents {
		id := kube.IDOf(&kube.Object{Object: document.Content})
		here := occurrence{document.Line, id.Namespace}
		id.Namespace = cmp.Or(id.Namespace, t.Namespace)
		if first, repeated := seen[id]; repeated && first.namespace != here.namespace {
			return fmt.Errorf("%s:%d: %s is in this file already, from line %d", file.Path, here.line, id, first.line)
		}
		seen[id] = here
	}
	return nil
}
