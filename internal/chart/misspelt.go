package chart

import (
	"maps"
	"regexp"
	"slices"

	commonutil "helm.sh/helm/v4/pkg/chart/common/util"

	"github.com/planrun/planrun/internal/suggest"
)

// A Misspelling is a value whose key the chart does not know, beside one that it does.
type Misspelling struct {
	Path  []string
	Meant string
}

// Misspellings looks at every depth. A chart may take keys that it does not list, so one counts only
// if it is near a listed key, no template reads it, and it is nowhere in the text that was rendered.
func (c *Chart) Misspellings(rendered func() []byte) (found []Misspelling) {
	defaults, err := commonutil.CoalesceValues(c.helm, nil)
	if err != nil {
		return nil // rendering reports it
	}
	var walk func(path []string, given, known map[string]any)
	walk = func(path []string, given, known map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(given)) {
			here := append(slices.Clip(path), key)
			if listed, isListed := known[key]; isListed {
				givenInner, _ := given[key].(map[string]any)
				knownInner, _ := listed.(map[string]any)
				walk(here, givenInner, knownInner)
			} else if meant := suggest.Nearest(key, slices.Collect(maps.Keys(known))); meant != "" && !c.uses(key, rendered) {
				found = append(found, Misspelling{Path: here, Meant: meant})
			}
		}
	}
	walk(nil, c.values, defaults)
	return found
}

func (c *Chart) uses(key string, rendered func() []byte) bool {
	word := regexp.QuoteMeta(key)
	// Within JSON, as the given values are in the text, a key has a colon after its quotes.
	return regexp.MustCompile(`\.`+word+`\b|"`+word+`"[^:]`).Match(c.text) || regexp.MustCompile(`\W`+word+`\W`).Match(rendered())
}
