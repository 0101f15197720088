package nickel

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planrun/planrun/internal/text"
)

// hintFor recognises the slips of people who know YAML or JSON, for which Nickel's
// report speaks of contracts, functions or recursion. It never quotes a value.
func hintFor(report string) string {
	headline, _, _ := strings.Cut(strings.TrimPrefix(report[max(strings.Index(report, "error: "), 0):], "error: "), "\n")
	is := func(starts ...string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(headline, start) })
	}
	switch {
	case strings.Contains(report, "cannot merge unequal arrays"):
		return "two arrays do not merge: join them with `@`, or mark the one that gives way as `NAME | default = [...]`"
	case is("non mergeable terms"):
		return "a field has two values, and neither wins: mark the one that gives way as `NAME | default = VALUE`"
	}
	for _, at := range placesIn(report) {
		switch {
		case is("invalid contract expression", "unbound identifier") && afterColon.MatchString(at.before),
			is("unexpected token", "statically typed field", "non serializable term", "contract broken", "missing definition") && at.hasColonField():
			return "a field is set with `=`, as in `replicas = 3`; `:` gives it a type"
		case is("unexpected token") && at.lacksComma():
			return fmt.Sprintf("a comma may be missing at the end of line %d", at.previousLine()+1)
		case is("unexpected token") && (strings.HasPrefix(at.after, ";") || strings.HasPrefix(at.after, "=") && secondField.MatchString(at.before)),
			is("not a function") && literalStart.MatchString(at.after):
			return "a comma may be missing: fields and the items of an array need one between them"
		case is("infinite recursion") && at.selfReference() != "":
			return fmt.Sprintf("within a record, `%s` means the field itself; give the outer `%[1]s` another name, or take it as it is with `include %[1]s`", at.selfReference())
		}
	}
	return ""
}

const fieldName = `(?:[A-Za-z][\w-]*|"[^"]*")(?:\.(?:[\w-]+|"[^"]*"))*`

var (
	placePattern = regexp.MustCompile(`┌─ (.*\.ncl):(\d+):(\d+)\n`)
	afterColon   = regexp.MustCompile(`(?:^|[{,])\s*` + fieldName + `\s*:\s*$`)
	// A type's name starts with a capital.
	colonField   = regexp.MustCompile(`(?:^|[{,])\s*` + fieldName + `\s*:\s*(?:[^A-Z\s]|$)`)
	stringOrNote = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|#.*`)
	fieldStart   = regexp.MustCompile(`^\s*` + fieldName + `\s*(?:\|[^=]*)?$`)
	secondField  = regexp.MustCompile(`[^\s,{]\s+` + fieldName + `\s*$`)
	valueEnd     = regexp.MustCompile(`[\w"%)}\]]$`)
	keywordEnd   = regexp.MustCompile(`\b(?:in|then|else)$`)
	literalStart = regexp.MustCompile(`^[{\["\d]`)
	fieldBefore  = regexp.MustCompile(`([\w-]+)\s*(?:\|[^=,]*)?=[^=,]*$`)
)

// A place is where in a file a report points.
type place struct {
	lines []string
	// line counts from 0. before and after are its two parts.
	line          int
	before, after string
}

func placesIn(report string) (places []place) {
	for _, match := range placePattern.FindAllStringSubmatch(report, -1) {
		content, err := text.ReadPath(match[1])
		if err != nil || strings.Contains(match[1], "/"+schemaDir) {
			continue
		}
		lines := strings.Split(string(text.Clean(content)), "\n")
		line, _ := strconv.Atoi(match[2])
		column, _ := strconv.Atoi(match[3])
		if line < 1 || line > len(lines) {
			continue
		}
		runes := []rune(lines[line-1])
		column = min(max(column-1, 0), len(runes))
		places = append(places, place{lines: lines, line: line - 1, before: string(runes[:column]), after: string(runes[column:])})
	}
	return places
}

// code returns a line without its comment, and with its strings emptied.
func (p place) code(line int) string {
	return strings.TrimSpace(stringOrNote.ReplaceAllStringFunc(p.lines[line], func(found string) string {
		if found[0] == '#' {
			return ""
		}
		return `""`
	}))
}

// hasColonField also looks into a record that starts at the place.
func (p place) hasColonField() bool {
	code := p.code(p.line)
	if strings.HasSuffix(code, "{") && p.line+1 < len(p.lines) {
		code += p.code(p.line + 1)
	}
	return colonField.MatchString(code)
}

// previousLine is the last line before the place that has code, or -1.
func (p place) previousLine() int {
	line := p.line - 1
	for line >= 0 && p.code(line) == "" {
		line--
	}
	return line
}

func (p place) lacksComma() bool {
	line := p.previousLine()
	return line >= 0 && fieldStart.MatchString(p.before) && valueEnd.MatchString(p.code(line)) && !keywordEnd.MatchString(p.code(line))
}

// selfReference names the field in whose value the place is, if that value uses the same name.
func (p place) selfReference() string {
	field := fieldBefore.FindStringSubmatch(p.before)
	value, _, _ := strings.Cut(p.after, ",")
	if field == nil || !regexp.MustCompile(`(?:^|[^\w.-])`+field[1]+`(?:$|[^\w-])`).MatchString(value) {
		return ""
	}
	return field[1]
}
