package text

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord quotes s, if need be, so that a POSIX shell reads it as one word.
func ShellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + EscapeSingleQuotes(s) + "'"
}

// EscapeSingleQuotes makes s fit between a POSIX shell's single quotes.
func EscapeSingleQuotes(s string) string { return strings.ReplaceAll(s, "'", `'"'"'`) }
