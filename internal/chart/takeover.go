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

// token is a password by itself, with no setting around it that an upgrade might change.
var token = regexp.MustCompile(`^[\w+/=-]+$`)

// keepLiveValues finds the live values that earlier draws have left, and that cannot be
// traced back to one: a password that was hashed and, in a takeover, a timestamp or a checksum.
// Each stands in for what is rendered in its place, for as long as that stays the same.
func (r *renderer) keepLiveValues(ctx context.Context, output *Output, revision int) error {
	takesOver := r.result.TakesOver
	other, err := r.redrawn(ctx, output, revision)
	if err != nil || other == output && !takesOver {
		return err
	}
	substitutes, checksums, sameConfig := map[string]string{}, map[string]string{}, true
	others := slices.Concat(other.Objects, other.Hooks)
	for i, document := range slices.Concat(output.Objects, output.Hooks) {
		id := kube.IDOf(objectOf(document))
		byChance := map[string]bool{}
		walk(document.Content, others[i].Content, func(_ []string, text, redrawn string) string {
			byChance[text] = byChance[text] || text != redrawn
			return text
		})
		isConfig := id.Is(kube.ConfigMaps, kube.Secrets)
		if !id.Is(kube.Secrets) && (!takesOver || !isConfig && !id.RunsPods()) {
			continue
		}
		live, err := r.liveOf(ctx, document)
		if err != nil {
			return err
		}
		walk(document.Content, cmp.Or(live, &kube.Object{}).Object, func(path []string, text, live string) string {
			switch {
			case text == live, !takesOver && (path[0] == "metadata" || !token.MatchString(text)):
			case byChance[text] && live != "" && len(text) >= shortestRecovered && !strings.Contains(text, "\n"):
				substitutes[text] = live
			case !takesOver, i >= len(output.Objects):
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
func (r *renderer) redrawn(ctx context.Context, output *Output, revision int) (*Output, error) {
	drawer, settled := r.drawer, maps.Clone(r.drawer.made)
	maps.DeleteFunc(settled, func(_ string, d *draw) bool { return d.fresh && !d.isCertificate() })
	if !slices.ContainsFunc(slices.Collect(maps.Values(drawer.made)), func(d *draw) bool { return d.final && settled[d.key] == nil }) {
		return output, nil
	}
	defer func() { r.drawer = drawer }()
	r.drawer = newDrawer(r.Key, true)
	r.drawer.made = settled
	other, err := r.execute(ctx, revision)
	if err == nil && (len(other.Objects) != len(output.Objects) || len(other.Hooks) != len(output.Hooks)) {
		return output, nil
	}
	return other, err
}

// substitute puts the live values in their places.
func (m memory) substitute(output *Output) {
	if len(m.Substitutes) == 0 {
		return
	}
	for _, document := range slices.Concat(output.Objects, output.Hooks) {
		walk(document.Content, nil, func(_ []string, text, _ string) string { return cmp.Or(m.Substitutes[text], text) })
	}
}
