package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/text"
)

var (
	// outputPattern matches what `ws.output SERVICE KEY` evaluates to.
	outputPattern = regexp.MustCompile(`⟦output ([^⟦⟧]+) ([^⟦⟧ ]+)⟧`)
	// strayPattern matches what is left of one that was used as a key, or changed.
	strayPattern = regexp.MustCompile(`(?i)⟦output`)

	errComputed = errors.New("an output can be a value, or be interpolated into one, but cannot be a key or be computed with")
)

// servicesReadBy names the services whose outputs the layers read.
func servicesReadBy(layers []layer) (names []string) {
	for _, layer := range layers {
		text.MapStrings(layer.record, func(text string) any {
			for _, match := range outputPattern.FindAllStringSubmatch(text, -1) {
				names = append(names, match[1])
			}
			return text
		})
	}
	return names
}

// requireOutputsIntact fails if the file read an output that is in none of its values.
// That output was encoded, hashed or compared while it was only a placeholder.
func (r workspaceRecord) requireOutputsIntact(references []string) error {
	held := map[string]bool{}
	hold := func(text string) any {
		for _, reference := range outputPattern.FindAllString(text, -1) {
			held[reference] = true
		}
		return text
	}
	for _, service := range r.Services {
		text.MapStrings(service.Values, hold)
	}
	for _, environment := range r.Environments {
		for _, record := range environment.Values {
			text.MapStrings(record, hold)
		}
	}
	if i := slices.IndexFunc(references, func(reference string) bool { return !held[reference] }); i >= 0 {
		return fmt.Errorf("%s: %w", strings.Trim(references[i], "⟦⟧"), errComputed)
	}
	return nil
}

// withOutputs returns the record with other services' outputs in their places.
func (w *Workspace) withOutputs(record map[string]any) (resolved map[string]any, err error) {
	output := func(reference string) any {
		match := outputPattern.FindStringSubmatch(reference)
		if w.byName[match[1]].Unset != nil {
			return placeholder
		}
		outputs, _ := w.byName[match[1]].Taskserv.Values["outputs"].(map[string]any)
		value, declared := outputs[match[2]]
		if !declared {
			err = fmt.Errorf("%s has no output %q%s", match[1], match[2], suggest.Hint(match[2], slices.Sorted(maps.Keys(outputs))))
		} else if plain := fmt.Sprint(value); w.byName[match[1]].Taskserv.Mask.Text(plain) != plain {
			err = fmt.Errorf("the output %q of %s holds a secret; output the name of a Secret instead", match[2], match[1])
		}
		return value
	}
	resolved, _ = text.MapStrings(record, func(text string) any {
		if text != "" && outputPattern.FindString(text) == text {
			return output(text)
		}
		return outputPattern.ReplaceAllStringFunc(text, func(reference string) string {
			value := output(reference)
			if text, isText := value.(string); isText {
				return text
			}
			encoded, _ := json.Marshal(value) // it came from JSON
			return string(encoded)
		})
	}).(map[string]any)
	if encoded, _ := json.Marshal(resolved); err == nil && strayPattern.Match(encoded) {
		err = errComputed
	}
	return resolved, err
}
