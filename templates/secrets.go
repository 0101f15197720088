package templates

import (
	"regexp"
	"strings"

	"github.com/planrun/planrun/templates/internal/value"
)

type (
	// Sensitive stands among the variables for the string Text, of which the
	// parts in Secrets are secret. They must be in order and must not overlap.
	Sensitive = value.Sensitive
	// An Extent is the bytes of a string from Start up to End.
	Extent = value.Extent
)

// visibleLine matches a line without the white space around it, if it has a word.
var visibleLine = regexp.MustCompile(`(?:\S[^\n]*)?[\pL\pN](?:[^\n]*\S)?`)

// Redacted returns Text with filler in place of each line of whatever came from a
// secret, through any filter. It reports false if nothing did.
//
// Text that a secret only chose, as the test of an if, does not come from it.
// Nor does its length, or the result of arithmetic on it.
func (o *Output) Redacted(filler string) (string, bool) {
	if len(o.secrets) == 0 {
		return o.Text, false
	}
	var redacted strings.Builder
	for part, isSecret := range value.Authored(o.Text).WithSecrets(o.secrets).Parts() {
		if isSecret {
			part = visibleLine.ReplaceAllLiteralString(part, filler)
		}
		redacted.WriteString(part)
	}
	return redacted.String(), true
}
