package validate

import (
	"fmt"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/manifest"
)

// ReadCRDs returns the CRDs in files of manifests, and in folders of them.
func ReadCRDs(paths ...string) (crds []*kube.Object, err error) {
	for _, path := range paths {
		documents, err := manifest.ReadFiles(path, path)
		if err != nil {
			return nil, err
		}
		before := len(crds)
		for _, document := range documents {
			if object := (&kube.Object{Object: document.Content}); kube.IDOf(object).Is(kube.CRDs) {
				crds = append(crds, object)
			}
		}
		if len(crds) == before {
			return nil, fmt.Errorf("%s holds no CustomResourceDefinition", path)
		}
	}
	return crds, nil
}
