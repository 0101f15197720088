package apply

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/text"
)

// withheld is shown in place of a live value that may be a secret.
const withheld = "(not shown)"

var checksum = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Unknowns are the secrets that a preview has had to make up, for lack of a key or a right.
type Unknowns struct {
	Mask *secret.Mask
	// Placeholders stand for the values that were not decrypted.
	Placeholders []string
	// All means that no Secret can be read, so any secret may be made up, as a chart's password is.
	All bool
}

// Keep returns the manifest with the live value wherever the two differ only in
// an unknown secret, or in a checksum, which may be of one. It reports whether any does.
func (u Unknowns) Keep(manifest, live *kube.Object) (fitted *kube.Object, kept bool) {
	if live == nil || len(u.Placeholders) == 0 && !u.All {
		return manifest, false
	}
	var visit func(declared, live any) any
	visit = func(declared, live any) any {
		switch declared := declared.(type) {
		case map[string]any:
			fields, _ := live.(map[string]any)
			for key, field := range declared {
				declared[key] = visit(field, fields[key])
			}
		case []any:
			items, _ := live.([]any)
			for i, item := range declared {
				declared[i] = visit(item, kube.Counterpart(item, i, items))
			}
		default:
			if reflect.TypeOf(declared) == reflect.TypeOf(live) && declared != live && u.mayEqual(fmt.Sprint(declared), fmt.Sprint(live)) {
				kept = true
				return live
			}
		}
		return declared
	}
	fitted = manifest.DeepCopy()
	visit(fitted.Object, live.Object)
	return fitted, kept
}

// mayEqual reports whether declared would be live, given the real secrets. If so, it masks those.
func (u Unknowns) mayEqual(declared, live string) bool {
	if checksum.MatchString(declared) && checksum.MatchString(live) && u.Mask.Text(declared) == declared {
		return len(u.Placeholders) > 0 || u.Mask.HasAny()
	}
	parts := u.Mask.Locate(declared)
	if len(parts) == 0 || !u.All && !u.holdsPlaceholder(declared) {
		return false
	}
	pattern, done := `(?s)^`, 0
	for _, part := range parts {
		pattern, done = pattern+regexp.QuoteMeta(declared[done:part[0]])+`(.*?)`, part[1]
	}
	shape, err := regexp.Compile(pattern + regexp.QuoteMeta(declared[done:]) + `$`)
	if err != nil {
		return false
	}
	match := shape.FindStringSubmatch(live)
	if match != nil {
		u.Mask.Add(match[1:]...)
	}
	return match != nil
}

func (u Unknowns) holdsPlaceholder(declared string) bool {
	return u.Mask.DerivedWithin(declared) != nil ||
		slices.ContainsFunc(u.Mask.Within(declared), func(value string) bool { return slices.Contains(u.Placeholders, value) })
}

// publicFields hold no secret, whatever their values.
var publicFields = []string{"apiVersion", "image", "imagePullPolicy", "kind", "labels", "matchLabels", "name", "protocol", "resources", "selector", "type"}

// withholdOld returns the live object without the lines of text that the planned one lacks.
// It is for when the record cannot be read, which alone knows the secrets of earlier runs.
func withholdOld(live, planned *kube.Object) *kube.Object {
	if live == nil {
		return nil
	}
	known := map[string]bool{}
	text.MapStrings(planned.Object, func(value string) string {
		for line := range strings.SplitSeq(value, "\n") {
			known[line] = true
		}
		return value
	})
	var visit func(value any, isData bool) any
	visit = func(value any, isData bool) any {
		switch value := value.(type) {
		case map[string]any:
			for key, field := range value {
				if isData || !slices.Contains(publicFields, key) {
					value[key] = visit(field, key == "data" || key == "annotations")
				}
			}
		case []any:
			for i, item := range value {
				value[i] = visit(item, false)
			}
		case string:
			lines := strings.Split(value, "\n")
			for i, line := range lines {
				if !known[line] {
					lines[i] = withheld
				}
			}
			return strings.Join(lines, "\n")
		}
		return value
	}
	live = live.DeepCopy()
	visit(live.Object, false)
	return live
}
