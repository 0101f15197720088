package instance

import (
	"reflect"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/text"
)

// diff returns a unified diff from the live object, or nothing, to the planned one.
func (s *Session) diff(live, planned *kube.Object) string {
	after := essence(planned)
	shownAfter := s.Mask.Object(after)
	var old []byte
	if live != nil {
		before := essence(live)
		shownBefore := s.Mask.Object(before)
		markChanged(before, after, shownBefore, shownAfter)
		old, _ = manifest.Marshal(shownBefore) // it came from JSON
	}
	fresh, _ := manifest.Marshal(shownAfter)
	return text.Diff("live", "planned", string(old), string(fresh))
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

// DiffOfReplacing compares the fields that a manifest sets, if diffs are wanted.
// The server cannot show the replacement while the object is in its way.
func (s *Session) DiffOfReplacing(live *kube.Object, object *Object) string {
	if !s.Compare {
		return ""
	}
	fields, _ := project(object.Manifest.Object, live.Object).(map[string]any)
	return s.diff(&kube.Object{Object: fields}, object.Manifest)
}
