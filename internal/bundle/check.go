package bundle

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
)

// CheckFile reports what keeps a file's documents from being Kubernetes objects.
func CheckFile(file *engine.File) error {
	if file.Documents == nil {
		return fmt.Errorf("%s holds no manifests; a manifest's name ends in .yaml.j2 or .yaml", file.Path)
	}
	var faults []error
	seen := map[kube.ID]engine.Document{}
	for _, document := range file.Documents {
		object := &kube.Object{Object: document.Content}
		err := checkObject(object)
		switch first, repeated := seen[kube.IDOf(object)]; {
		case err != nil || !repeated:
		case first.Path == document.Path:
			err = fmt.Errorf("%s is in this file already, from line %d", kube.IDOf(object), first.Line)
		default:
			err = fmt.Errorf("%s is declared already, at %s", kube.IDOf(object), Where(file, first))
		}
		seen[kube.IDOf(object)] = document
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", Where(file, document), err))
		}
	}
	return errors.Join(faults[:min(len(faults), 10)]...)
}

// Where names the file and the line of a document, as far as they are known.
func Where(file *engine.File, document engine.Document) string {
	if document.Path != "" && document.Line == 0 {
		return document.Path
	}
	return fmt.Sprintf("%s:%d", cmp.Or(document.Path, file.Path), document.Line)
}

func checkObject(object *kube.Object) error {
	if _, err := schema.ParseGroupVersion(object.GetAPIVersion()); err != nil || object.GetAPIVersion() == "" || object.GetKind() == "" {
		return errors.New("an object needs an apiVersion and a kind")
	}
	if object.GetName() == "" {
		return fmt.Errorf("this %s needs a metadata.name that is a string", object.GetKind())
	}
	if namespace := kube.Field[any](object, "metadata", "namespace"); namespace != nil && namespace != object.GetNamespace() {
		return fmt.Errorf("%s: metadata.namespace must be a string; quote it", kube.IDOf(object))
	}
	stringMaps := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}
	if secret.IsSecret(object.Object) {
		// The server's message for these would quote the secret.
		stringMaps = append(stringMaps, []string{"data"}, []string{"stringData"})
	}
	for _, path := range stringMaps {
		entries, isMap := kube.Field[any](object, path...).(map[string]any)
		if !isMap && kube.Field[any](object, path...) != nil {
			return fmt.Errorf("%s: %s must be a mapping", kube.IDOf(object), path[len(path)-1])
		}
		for key, value := range entries {
			text, isText := value.(string)
			if !isText && value != nil {
				return fmt.Errorf("%s: %s.%s must be a string; quote it", kube.IDOf(object), path[len(path)-1], key)
			}
			if _, err := base64.StdEncoding.DecodeString(text); path[0] == "data" && err != nil {
				return fmt.Errorf("%s: data.%s is not base64; use stringData, or the b64encode filter", kube.IDOf(object), key)
			}
		}
	}
	return nil
}
