package apply

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/planrun/planrun/internal/kube"
)

var storage = []string{"spec", "resources", "requests", "storage"}

// withoutPlaceholders leaves out the empty fields of a manifest that a controller has filled in.
func withoutPlaceholders(manifest, live *kube.Object, foreign []manager) *kube.Object {
	fitted := manifest
	for _, m := range foreign {
		for path := range m.fields.Leaves().All() {
			declared, depth := lookup(manifest, path)
			// A certificate is never an edit to undo, even if kubectl put it there.
			isCertificate := path[len(path)-1].String() == ".caBundle"
			if depth < len(path) || !isPlaceholder(declared, isCertificate) || isPlaceholder(valueAt(live, path), isCertificate) ||
				!isCertificate && (m.isKubectl() || m.isDeployer()) {
				continue
			}
			if fitted == manifest {
				fitted = manifest.DeepCopy()
			}
			remove(fitted.Object, path)
		}
	}
	return fitted
}

func isPlaceholder(value any, isCertificate bool) bool {
	items, isList := value.([]any)
	// Cg== is an encoded newline, for servers that refused an empty bundle.
	return value == nil || value == "" || isList && len(items) == 0 || isCertificate && value == "Cg=="
}

// SizeOf returns the storage that a claim, or a claim template, asks for.
func SizeOf(claim *kube.Object) resource.Quantity {
	size, _ := resource.ParseQuantity(fmt.Sprint(kube.Field[any](claim, storage...))) // the server refuses a bad one
	return size
}

// SizePatch returns a merge patch that resizes a claim.
func SizePatch(size resource.Quantity) map[string]any { return kube.Patch(size.String(), storage...) }

// fitSize keeps the size that another manager has grown a claim to, since a claim
// cannot shrink. A manifest that asks for yet more takes the field back.
func (t *takeover) fitSize(manifest, live *kube.Object, foreign *fieldpath.Set) (fitted *kube.Object, note string) {
	if !kube.IDOf(manifest).Is(kube.Claims) || !foreign.Has(pathOf(storage...)) {
		return manifest, ""
	}
	switch declared, grown := SizeOf(manifest), SizeOf(live); declared.Cmp(grown) {
	case -1:
		return kube.With(manifest, grown.String(), storage...), fmt.Sprintf("keeping the %s that it has grown to, not the template's %s", &grown, &declared)
	case 1:
		t.fields.Insert(pathOf(storage...))
	}
	return manifest, ""
}
