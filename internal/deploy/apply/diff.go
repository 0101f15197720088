package apply

import (
	"reflect"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/text"
)

// Diff returns a masked, unified diff from the live object, which may be nil, to the planned one.
func Diff(mask *secret.Mask, live, planned *kube.Object) string {
	return DiffBetween(mask, "live", "planned", live, planned)
}

// DiffBetween is [Diff] for any two versions of an object. Either may be nil.
func DiffBetween(mask *secret.Mask, fromName, toName string, from, to *kube.Object) string {
	var plain, shown [2]map[string]any
	for i, object := range []*kube.Object{from, to} {
		if object != nil {
			plain[i] = content(object)
			shown[i] = mask.Object(plain[i])
		}
	}
	markChanged(plain[0], plain[1], shown[0], shown[1])
	var written [2][]byte
	for i, object := range shown {
		if object != nil {
			written[i], _ = manifest.Marshal(object) // it came from JSON
		}
	}
	// Checksums are hidden last, so that one which has changed still shows as a change.
	return secret.HideChecksums(text.Diff(fromName, toName, string(written[0]), string(written[1])))
}

// DiffOfReplacing compares only the fields that a manifest sets. The server cannot
// show a replacement while the old object is in its way.
func DiffOfReplacing(mask *secret.Mask, live, planned *kube.Object) string {
	fields, _ := project(planned.Object, live.Object).(map[string]any)
	return Diff(mask, &kube.Object{Object: fields}, planned)
}

// markChanged makes a changed secret show as a change. Where a new
// string holds a secret, it hides all of the old one, which may hold an earlier
// secret that the mask has never seen.
func markChanged(before, after, shownBefore, shownAfter any) (old, fresh any) {
	switch after := after.(type) {
	case map[string]any:
		before, _ := before.(map[string]any)
		shownBefore, _ := shownBefore.(map[string]any)
		shownAfter, _ := shownAfter.(map[string]any)
		for key := range after {
			if _, both := shownBefore[key]; both && shownAfter != nil {
				shownBefore[key], shownAfter[key] = markChanged(before[key], after[key], shownBefore[key], shownAfter[key])
			}
		}
	case []any:
		before, _ := before.([]any)
		shownBefore, _ := shownBefore.([]any)
		shownAfter, _ := shownAfter.([]any)
		for i := range min(len(shownBefore), len(shownAfter)) {
			shownBefore[i], shownAfter[i] = markChanged(before[i], after[i], shownBefore[i], shownAfter[i])
		}
	case string:
		if after != shownAfter && !reflect.DeepEqual(before, after) {
			return secret.Placeholder + " before", shownAfter
		}
	}
	return shownBefore, shownAfter
}
