package values

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// WithFlag returns the set with `--set KEY=VALUE` on top. VALUE is JSON where it
// parses as JSON, and otherwise text.
func (s Set) WithFlag(assignment string) (Set, error) {
	return s.assign("--set", assignment, jsonOrText)
}

func jsonOrText(text string) (any, error) {
	if !json.Valid([]byte(text)) {
		return text, nil
	}
	return decodeJSON(text)
}

// Guess returns what text means as JSON, if that is a value other than a string. Otherwise it is the text as it is.
func Guess(text string) any {
	value, err := jsonOrText(text)
	if _, isString := value.(string); isString || err != nil || check(value, 1) != nil {
		return text
	}
	return value
}

// WithStringFlag returns the set with `--set-string KEY=VALUE` on top.
func (s Set) WithStringFlag(assignment string) (Set, error) {
	return s.assign("--set-string", assignment, func(text string) (any, error) { return text, nil })
}

// assign never quotes the value in an error: it may be a secret.
func (s Set) assign(flag, assignment string, parse func(string) (any, error)) (Set, error) {
	key, text, found := strings.Cut(assignment, "=")
	if !found || !utf8.ValidString(assignment) {
		return s, fmt.Errorf("%s takes KEY=VALUE, in UTF-8", flag)
	}
	source := flag + " " + key
	path, err := ParsePath(key)
	if err != nil {
		return s, fmt.Errorf("%s: %w", source, err)
	}
	value, err := parse(text)
	if err == nil {
		err = check(value, len(path))
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", source, err)
	}
	return s.with(layer{source: source, record: path.Record(value), coerced: coercedInFlag(path, value)}), nil
}
