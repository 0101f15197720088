package report

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"unicode"

	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/text"
)

// This file puts users' text into Markdown. It always goes in as code, where
// GitHub makes no link, mention or markup of it.

const (
	// longestInline bounds a name or a message, in bytes.
	longestInline = 600
	// longestRun bounds a run of backticks. GitHub would miscount a fence of hundreds.
	longestRun = 16
)

var backticks = regexp.MustCompile("`+")

// plain drops the characters that could reorder or break the text around them.
func plain(value string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) {
			return unicode.ReplacementChar
		}
		return r
	}, Printable(value))
}

func oneLine(value string) string {
	value = strings.Join(strings.Fields(plain(value)), " ")
	if len(value) > longestInline {
		return strings.ToValidUTF8(value[:longestInline], "") + "…"
	}
	return value
}

// delimit returns a run of at least n backticks that the value does not hold.
func delimit(value string, n int) (quotable, delimiter string) {
	quotable = backticks.ReplaceAllStringFunc(value, func(run string) string {
		n = max(n, min(len(run), longestRun)+1)
		if len(run) > longestRun {
			return run[:longestRun] + "…"
		}
		return run
	})
	return quotable, strings.Repeat("`", n)
}

func code(value string) string {
	value, delimiter := delimit(oneLine(value), 1)
	if len(delimiter) > 1 || value == "" {
		value = " " + value + " "
	}
	return delimiter + value + delimiter
}

// cell is [code] in a table, whose rows are split at each bar before anything else is read.
func cell(value string) string { return code(strings.ReplaceAll(value, "|", "¦")) }

func htmlText(value string) string { return html.EscapeString(oneLine(value)) }

func htmlCode(value string) string { return "<code>" + htmlText(value) + "</code>" }

// fenced returns a block with as many of the lines as fit in limit bytes.
func fenced(language, lines string, limit int) string {
	rest := ""
	if len(lines) > limit {
		end := strings.LastIndexByte(lines[:limit], '\n') + 1
		if end == 0 && language == "text" {
			end = limit
		}
		rest = fmt.Sprintf("… %s left out to fit in a comment\n", text.Count(strings.Count(strings.TrimSuffix(lines[end:], "\n"), "\n")+1, "line"))
		lines = lines[:end]
	}
	lines, fence := delimit(secret.HideChecksums(plain(lines)), 3)
	if lines != "" && !strings.HasSuffix(lines, "\n") {
		lines += "\n"
	}
	return fence + language + "\n" + lines + rest + fence + "\n"
}
