package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/templates"
)

// setUp creates, in order, the objects of the case's setup file: the CRDs,
// Secrets and the like that a real cluster would have already.
func setUp(ctx context.Context, client *kube.Client, c taskserv.Case, loaded *taskserv.Taskserv) error {
	file := &engine.File{Path: c.Shown(taskserv.SetupFile)}
	content, err := text.Read(c.Folder.Files, c.File(taskserv.SetupFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.Folder.Path, err)
	}
	file.Documents, err = manifest.Parse(file.Path, &templates.Output{Text: string(text.Clean(content))})
	if err != nil || len(file.Documents) == 0 {
		return err
	}
	if err := bundle.CheckFile(file); err != nil {
		return err
	}
	for _, document := range file.Documents {
		if err := create(ctx, client, &kube.Object{Object: document.Content}, loaded); err != nil {
			return fmt.Errorf("%s: %w", bundle.Where(file, document), err)
		}
	}
	return nil
}

func create(ctx context.Context, client *kube.Client, object *kube.Object, loaded *taskserv.Taskserv) error {
	resource, err := client.Resource(ctx, object.GroupVersionKind())
	if err != nil {
		return err
	}
	write := kube.Write{Manager: "setup"}
	ref := resource.Ref(cmp.Or(object.GetNamespace(), loaded.Namespace), object.GetName())
	if resource.Namespaced && object.GetNamespace() == "" {
		// The namespace is made early, but as the instance's, whose init may apply it.
		home := kube.Namespaces.Ref("", loaded.Namespace)
		namespace := home.New()
		namespace.SetAnnotations(map[string]string{bundle.OwnerAnnotation: loaded.Instance().String()})
		if _, err := client.Apply(ctx, home, namespace, write); err != nil {
			return err
		}
	}
	if _, err := client.Apply(ctx, ref, object, write); err != nil || !ref.Is(kube.CRDs) {
		return err
	}
	return client.WaitForDiscovery(ctx, object)
}
