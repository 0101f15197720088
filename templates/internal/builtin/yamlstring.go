package builtin

import (
	"fmt"
	"strings"

	"github.com/planrun/planrun/internal/manifest/scalar"
	"github.com/planrun/planrun/templates/internal/value"
)

// string writes text in the plainest style that keeps it. Unlike Ansible, it also
// quotes what only kubectl would misread, such as y and 1e3.
func (w *yamlWriter) string(text value.Text, at place, indent int) {
	s := text.S
	if !w.check(w.Scan(16 * len(s))) {
		return
	}
	switch {
	case strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && needsEscape(r) }),
		strings.Contains(s, " \n"), strings.Contains(s, "\n "):
		w.doubleQuoted(text, !at.isKey, indent)
	case scalar.Plain(s) && (!at.inFlow || !strings.ContainsAny(s, ",?[]{}:")):
		w.token("")
		w.folded(text, !at.isKey, indent)
	default:
		w.token("'")
		w.folded(text.Escape(func(s string) string { return strings.ReplaceAll(s, "'", "''") }), !at.isKey, indent)
		w.write("'")
	}
}

func needsEscape(r rune) bool { return !scalar.Printable(r) || r > 0xffff }

// foldsAt reports whether the line may end at the space s[i].
func (w *yamlWriter) foldsAt(s string, i int) bool {
	return s[i] == ' ' && w.column > w.width && i > 0 && i < len(s)-1 && s[i-1] != ' '
}

// folded writes the content of a plain or single-quoted scalar.
func (w *yamlWriter) folded(text value.Text, mayFold bool, indent int) {
	s := text.S
	for i, r := range s {
		afterBreak := i > 0 && s[i-1] == '\n'
		switch {
		case r == '\n':
			if !afterBreak {
				w.lineBreak() // a lone break would be read as a space
			}
			w.lineBreak()
		case mayFold && w.foldsAt(s, i) && s[i+1] != ' ':
			w.newline(indent)
		default:
			if afterBreak {
				w.newline(indent)
			}
			w.writeContent(s[i:i+len(string(r))], text.IsSecretAt(i))
		}
	}
	if strings.HasSuffix(s, "\n") {
		w.newline(indent)
	}
}

func (w *yamlWriter) doubleQuoted(text value.Text, mayFold bool, indent int) {
	s := text.S
	w.token(`"`)
	for i, r := range s {
		switch {
		case needsEscape(r) || r == '"' || r == '\\':
			w.writeContent(yamlEscape(r), text.IsSecretAt(i))
		case mayFold && w.foldsAt(s, i):
			w.newline(indent)
			if s[i+1] == ' ' {
				w.write(`\`)
			}
		default:
			w.writeContent(s[i:i+len(string(r))], text.IsSecretAt(i))
		}
	}
	w.write(`"`)
}

func yamlEscape(r rune) string {
	switch i := strings.IndexRune("\x00\a\b\t\n\v\f\r\x1b\"\\", r); {
	case i >= 0:
		return `\` + `0abtnvfre"\`[i:i+1]
	case r == '\u0085':
		return `\N`
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	default:
		return fmt.Sprintf(`\U%08X`, r)
	}
}
