package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf16"

	"github.com/planrun/planrun/internal/text"
)

// The bounds of the indented spellings.
const deepestIndent, longestIndented = 16, 4 << 10

var (
	backslashed = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
	// Jinja's urlencode differs from a query string's in these.
	pathStyle = strings.NewReplacer("+", "%20", "%2F", "/")
)

// wholeSpellings lists what a value looks like after its way through JSON, YAML,
// Nickel, a shell, a URL or base64.
func wholeSpellings(value string) []string {
	quoted, _ := json.Marshal(value) // a string always encodes
	html := string(quoted[1 : len(quoted)-1])
	escaped := backslashed.Replace(value)
	return []string{
		value, strings.TrimSpace(value),
		escaped, ascii(escaped), html, strings.ReplaceAll(ascii(html), "'", `\u0027`),
		strings.ReplaceAll(escaped, "%{", `\%{`),
		strings.ReplaceAll(value, "'", "''"),
		strings.ReplaceAll(value, "'", `'"'"'`),
		url.QueryEscape(value), pathStyle.Replace(url.QueryEscape(value)),
		base64.StdEncoding.EncodeToString([]byte(value)),
	}
}

// spellings adds to [wholeSpellings] the parts of a value that are masked by
// themselves: its base64 inside longer text, and each line if it has several.
func spellings(value string) []string {
	forms := wholeSpellings(value)
	// Inside longer text, as in the base64 of "user:password", it may start at any byte of a group.
	for skip := 0; skip < 3 && len(value)-skip >= shortestFragment; skip++ {
		rest := value[skip:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	lines := 0
	for line := range strings.Lines(strings.TrimSpace(value)) {
		if line = strings.TrimSpace(line); len(line) >= 2*shortestFragment {
			forms = append(forms, line)
		}
		lines++
	}
	// A line too short to be masked by itself is masked among the others.
	for depth := 1; depth <= deepestIndent && lines > 1 && len(value) <= longestIndented; depth++ {
		forms = append(forms, strings.ReplaceAll(strings.TrimSpace(value), "\n", "\n"+strings.Repeat(" ", depth)))
	}
	return text.Union(forms)
}

// ascii escapes all other characters, as Python's JSON does.
func ascii(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < 0x80 {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
