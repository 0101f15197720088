package chart

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

const (
	// keySuffix follows a certificate's name in that of its private key.
	keySuffix = ".key"
	// memoryVersion is the format of a release's memory.
	memoryVersion = 1
	// shortestSecret is the length from which a generated text is masked. Shorter ones are suffixes of names.
	shortestSecret = 8
)

// A memory is what else a release needs to render as it did. It is kept beside its generated values.
type memory struct {
	Version int `json:"version"`
	// Digest is that of the chart and the values that Revision and Missing belong to.
	Digest string `json:"digest"`
	// Revision is 1 until the chart or its values change, unless the release was taken over.
	Revision int `json:"revision"`
	// Missing lists the lookups that found nothing.
	Missing []Query `json:"missing,omitempty"`
	// Substitutes replaces rendered values by live ones that could not be traced back to a draw.
	Substitutes map[string]string `json:"substitutes,omitempty"`
}

func (r *renderer) memoryKey() string { return r.Key + ".release" }

// recall reads what earlier runs have kept. Most charts need nothing, and are spared the request.
func (r *renderer) recall(ctx context.Context) error {
	r.memory = memory{Version: memoryVersion, Digest: r.Chart.Digest, Revision: max(r.helmRevision, 1)}
	r.drawer = newDrawer(r.Key, r.cluster == nil)
	if len(r.Chart.sites) == 0 && !r.Chart.mentions("tpl", "lookup", ".Revision", "IsInstall", "IsUpgrade", "sum") {
		return nil
	}
	stored, err := r.get(ctx, Query{"v1", "Secret", r.Instance.Namespace, r.Instance.GeneratedSecret()})
	r.drawer.kept = kube.SecretData(stored)
	encoded := r.drawer.kept[r.memoryKey()]
	if err != nil || encoded == nil {
		return err
	}
	err = json.Unmarshal(encoded, &r.memory) // it reads the version even if a newer format's other fields do not fit
	if r.memory.Version > memoryVersion {
		return fmt.Errorf("%s has format version %d, and this planrun reads up to %d; upgrade planrun", kube.IDOf(stored), r.memory.Version, memoryVersion)
	}
	if err != nil {
		return fmt.Errorf("the key %s of %s is damaged; remove it: %w", r.memoryKey(), kube.IDOf(stored), err)
	}
	r.drawer.probing = r.memory.Digest != r.Chart.Digest
	// A digest of placeholders always differs, so it does not show that the release has changed.
	if r.memory.Digest != r.Chart.Digest && !r.HasPlaceholders {
		r.memory.Digest, r.memory.Revision, r.memory.Missing = r.Chart.Digest, r.memory.Revision+1, nil
	}
	r.pastFirstRevision = r.memory.Revision > 1
	if !r.cluster.IsInstalled() {
		r.memory.Revision = max(r.helmRevision, 1) // it has been deleted, or its install has not finished
	}
	return nil
}

// remember masks the generated values, and returns them with the memory. It is nil if there is nothing to keep.
func (r *renderer) remember() map[string][]byte {
	generated := map[string][]byte{}
	for key, draw := range r.drawer.made {
		if !draw.final {
			continue
		}
		generated[key] = []byte(draw.value)
		if draw.isCertificate() {
			generated[key+keySuffix] = []byte(draw.privateKey)
			r.Mask.Add(draw.privateKey)
		} else if len(draw.value) >= shortestSecret && draw.function != "now" {
			r.Mask.Add(draw.value)
		}
	}
	r.result.HasStandIns = r.cluster == nil && len(generated) > 0

	// Only the chart's own objects are ever hidden from it.
	own := slices.Concat(cmp.Or(r.result.Install, r.result.Upgrade).Objects, cmp.Or(r.result.Upgrade, r.result.Install).Objects)
	r.memory.Missing = slices.DeleteFunc(r.memory.Missing, func(query Query) bool {
		return !slices.ContainsFunc(own, func(d engine.Document) bool {
			return objectOf(d).GetKind() == query.Kind && objectOf(d).GetName() == query.Name
		})
	})
	install, upgrade := r.result.Install, r.result.Upgrade
	needsRevision := r.Chart.mentions(".Revision") || r.memory.Revision > 1 && r.Chart.mentions("IsInstall", "IsUpgrade") ||
		install != upgrade && install != nil && upgrade != nil && !reflect.DeepEqual(install.Objects, upgrade.Objects)
	if len(generated)+len(r.memory.Missing)+len(r.memory.Substitutes)+len(r.drawer.kept[r.memoryKey()]) == 0 && !needsRevision {
		return nil
	}
	generated[r.memoryKey()], _ = json.Marshal(r.memory) // it holds only text and numbers
	return generated
}

// lookup answers a template. An object that was missing when this chart and these
// values were first rendered, and that only planrun has written since, stays hidden.
// The chart would otherwise render differently just because it has been installed.
func (r *renderer) lookup(ctx context.Context, query Query) (map[string]any, error) {
	object, err := r.get(ctx, query)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(r.result.LookedUp, query) {
		r.result.LookedUp = append(r.result.LookedUp, query)
	}
	wasMissing := slices.Contains(r.memory.Missing, query)
	if object == nil && !wasMissing {
		r.memory.Missing = append(r.memory.Missing, query)
	}
	if object == nil || wasMissing && r.hidesOwn && r.isUntouched(object) {
		return map[string]any{}, nil
	}
	for _, found := range append([]any{object.Object}, kube.Field[[]any](object, "items")...) {
		content, _ := found.(map[string]any)
		r.Mask.AddBorrowed(content)
	}
	return object.DeepCopy().Object, nil // a template may change what it is given
}

func (r *renderer) isUntouched(object *kube.Object) bool {
	return kube.Annotation(object, bundle.OwnerAnnotation) == r.Instance.String() &&
		!slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Subresource == "" && !strings.HasPrefix(entry.Manager, kube.Manager) && entry.Manager != "kube-controller-manager"
		})
}
