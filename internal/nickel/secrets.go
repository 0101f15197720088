package nickel

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/text"
)

// A contract leaves no mark on the exported value, so the Secret contract is
// swapped for one that also traces what it checks.
const (
	secretSchema  = "secret.ncl"
	secretTrace   = "std.trace: planrun-secret "
	tracingSecret = `std.contract.custom (fun _label value =>
  if std.is_string value then
    std.trace "planrun-secret %{std.serialize 'Json value}" ('Ok value)
  else
    'Error { message = "expected a string" }
)`
)

// maskTraced adds a secret, which the contract traced as JSON, to the mask.
func (p *Program) maskTraced(literal string) {
	var value string
	if json.Unmarshal([]byte(literal), &value) == nil {
		p.mask.Add(value)
	}
}

// maskReport hides the known secrets, the likely ones, and the logins in addresses. Likely ones stay out of
// the program's mask: a caller may recover from the error, and its result must not depend on that.
func (p *Program) maskReport(report string, likely []string) string {
	var both secret.Mask // together, as one may contain another
	both.Add(append(likely, p.mask.Within(report)...)...)
	return login.ReplaceAllString(p.mask.Text(both.Text(report)), "://"+secret.Placeholder+"@")
}

var login = regexp.MustCompile(`://[^/\s"]+@`)

// likelySecrets finds secret values without evaluating anything, for an error
// report: the evaluation may have failed before it traced them. It takes the
// fields that the files put under the Secret contract, and those whose names
// suggest a secret, and returns what the files and the data give those fields.
func likelySecrets(report string, files [][]byte, data any) []string {
	const (
		quoted     = `"(?:[^"\\]|\\.)*"`
		annotation = `(?:` + quoted + `|[^=,"{}])*`
	)
	names := []string{`[\w-]*(?i:password|passwd|pwd|passphrase|token|private_?key|api_?key)`}
	declared := regexp.MustCompile(`([\w-]+)"?\s*\|` + annotation + `(?:\{\s*_\s*[|:]\s*[\w.]*)?\bSecret\b`)
	for _, file := range files {
		for _, match := range declared.FindAllSubmatch(file, -1) {
			names = append(names, regexp.QuoteMeta(string(match[1])))
		}
	}
	name := `(?:` + strings.Join(names, "|") + `)`

	var found []string
	if len(names) > 1 {
		field := regexp.MustCompile(`\b(?:` + strings.Join(names[1:], "|") + `)"?(?:\.(?:[\w-]+|` + quoted + `))*\s*(?:\|` + annotation + `)?=`)
		for _, file := range files {
			found = append(found, stringsOf(string(file), field)...)
		}
	}
	unquoted := `\d+`
	if match := unboundName.FindStringSubmatch(report); match != nil {
		unquoted += `|` + regexp.QuoteMeta(match[1])
	}
	assigned := regexp.MustCompile(`\b` + name + `"?\s*(?:\|` + annotation + `)?[=:]\s*` +
		`(?:m%+"((?s).*?)"%|"((?:[^"\\\n]|\\.)*)|'([^'\n]*)'|(` + unquoted + `))`)
	for _, file := range files {
		for _, match := range assigned.FindAllSubmatch(file, -1) {
			for _, literal := range match[1:] {
				found = append(found, strings.Split(string(literal), "\n")...)
			}
		}
	}

	var tree any
	if encoded, err := json.Marshal(data); err == nil {
		decoder := json.NewDecoder(strings.NewReader(string(encoded)))
		decoder.UseNumber()
		_ = decoder.Decode(&tree) // it has just been encoded
	}
	return append(found, valuesUnder(regexp.MustCompile(`^`+name+`$`), tree, false)...)
}

// unboundName matches what Nickel says of text that lacks its quotes.
var unboundName = regexp.MustCompile("unbound identifier `(.+)`")

func valuesUnder(name *regexp.Regexp, value any, isSecret bool) (found []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			found = append(found, valuesUnder(name, field, isSecret || name.MatchString(key))...)
		}
	case []any:
		for _, item := range value {
			found = append(found, valuesUnder(name, item, isSecret)...)
		}
	case string, json.Number:
		if isSecret {
			found = append(found, fmt.Sprint(value))
		}
	}
	return found
}

func textsOf(sources []Source) (texts [][]byte) {
	for _, source := range sources {
		if content, err := source.Read(); err == nil {
			texts = append(texts, text.Clean(content))
		}
	}
	return texts
}
