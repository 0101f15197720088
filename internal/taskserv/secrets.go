package taskserv

import (
	"fmt"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/templates"
)

// filler stands for a secret in redacted text. It needs no quotes anywhere in YAML.
const filler = "cmVkYWN0ZWQ"

// markSecrets returns a copy of values that tells the renderer which parts are secret.
func markSecrets(values map[string]any, mask *secret.Mask) any {
	return text.MapStrings(values, func(value string) any {
		marked := templates.Sensitive{Text: value}
		for _, part := range mask.Locate(value) {
			marked.Secrets = append(marked.Secrets, templates.Extent{Start: part[0], End: part[1]})
		}
		return marked
	})
}

// registerSecrets tells the mask of a file's Secrets, and of whatever its template
// made from a secret value. The file has no documents if it did not parse.
func (t *Taskserv) registerSecrets(file *engine.File, out *templates.Output) {
	var shown []any
	for _, document := range file.Documents {
		t.Mask.AddObject(document.Content)
		if secret.IsSecret(document.Content) {
			shown = append(shown, document.Content["metadata"])
		} else {
			shown = append(shown, document.Content)
		}
	}
	redacted, hasSecrets := out.Redacted(filler)
	if !hasSecrets {
		return
	}
	if shown == nil {
		shown = []any{file.Text}
	}
	documents, _ := manifest.Parse(file.Path, &templates.Output{Text: redacted}) // to undo YAML's escapes, if it is YAML
	t.Mask.AddDerived(shown, fmt.Sprintln(redacted, documents, t.Mask.Value(t.Values)))
}
