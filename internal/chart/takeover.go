package chart

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/kube"
)

var checksum = regexp.MustCompile(`^[0-9a-f]{32,}$`)

// takeOver finds the live values that Helm's own draws have left, and that cannot be
// traced back to one: a password that was hashed, a timestamp, a checksum. Each
// stands in for what is rendered in its place, for as long as that stays the same.
func (r *renderer) takeOver(ctx context.Context, output *Output) error {
	other, err := r.redrawn(ctx, output)
	if err != nil {
		return err
	}
	substitutes, checksums, sameConfig := map[string]string{}, map[string]string{}, true
	for i, document := range output.Objects {
		id := kube.IDOf(objectOf(document))
		byChance := map[string]bool{}
		walk(document.Content, other.Objects[i].Content, func(_ []string, text, redrawn string) string {
			byChance[text] = byChance[text] || text != redrawn
			return text
		})
		isConfig := id.Is(kube.ConfigMaps, kube.Secrets)
		if !isConfig && !id.RunsPods() {
			continue
		}
		live, err := r.liveOf(ctx, document)
		if err != nil {
			return err
		}
		walk(document.Content, cmp.Or(live, &kube.Object{}).Object, func(path []string, text, live string) string {
			switch {
			case text == live:
			case byChance[text] && live != "" && len(text) >= shortestRecovered && !strings.Contains(text, "\n"):
				substitutes[text] = live
			case isConfig && path[0] != "metadata":
				sameConfig = false
			case slices.Contains(path, "annotations") && checksum.MatchString(text) && checksum.MatchString(live):
				checksums[text] = live
			}
			return text
		})
	}
	// Helm draws afresh for a checksum, so that may differ although nothing else does.
	if sameConfig {
		maps.Copy(substitutes, checksums)
	}
	if r.memory.Substitutes == nil {
		r.memory.Substitutes = map[string]string{}
	}
	maps.Copy(r.memory.Substitutes, substitutes)
	return nil
}

// redrawn renders again with other values for the draws that were not recovered.
func (r *renderer) redrawn(ctx context.Context, output *Output) (*Output, error) {
	drawer, settled := r.drawer, maps.Clone(r.drawer.made)
	maps.DeleteFunc(settled, func(_ string, d *draw) bool { return d.fresh && !d.isCertificate() })
	if len(settled) == len(drawer.made) {
		return output, nil
	}
	defer func() { r.drawer = drawer }()
	r.drawer = newDrawer(r.Key, true)
	r.drawer.made = settled
	other, err := r.execute(ctx, r.memory.Revision)
	if err == nil && len(other.Objects) != len(output.Objects) {
		return output, nil
	}
	return other, err
}

// substitute puts back the values that a release had when it was taken over.
func (m memory) substitute(output *Output) {
	for i := 0; i < len(output.Objects) && len(m.Substitutes) > 0; i++ {
		walk(output.Objects[i].Content, nil, func(_ []string, text, _ string) string { return cmp.Or(m.Substitutes[text], text) })
	}
}
