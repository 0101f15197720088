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
	after := content(planned)
	shownAfter := mask.Object(after)
	var old []byte
	if live != nil {
		before := content(live)
		shownBefore := mask.Object(before)
		markChanged(before, after, shownBefore, shownAfter)
		old, _ = manifest.Marshal(shownBefore) // it came from JSON
	}
	fresh, _ := manifest.Marshal(shownAfter)
	return text.Diff("live", "planned", string(old), string(fresh))
}

// DiffOfReplacing compares only the fields that a manifest sets. The server cannot
// show a replacement while the old object is in its way.
func DiffOfReplacing(mask *secret.Mask, live, planned *kube.Object) string {
	fields, _ := project(planned.Object, live.Object).(map[string]any)
	return Diff(mask, &kube.Object{Object: fields}, planned)
}

// markChanged makes a changed secret show as a change. Where either side of a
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
