package values

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/text"
)

// IsFile reports whether a file's name is that of a format that values come in.
func IsFile(name string) bool {
	return slices.Contains([]string{".ncl", ".yaml", ".yml", ".json", ".toml"}, strings.ToLower(filepath.Ext(name)))
}

// WithFile returns the set with a Nickel, YAML, JSON or TOML file on top.
// declarations are the files that say which of its fields are secret.
func (s Set) WithFile(ctx context.Context, program *nickel.Program, source nickel.Source, declarations ...nickel.Source) (Set, error) {
	path := source.Path
	raw, err := source.Read()
	if err != nil {
		return s, err
	}
	content := string(text.Clean(raw))
	if err := text.CheckEncoding(path, content); err != nil {
		return s, err
	}

	var value any
	switch format := strings.ToLower(filepath.Ext(path)); format {
	case ".ncl", ".toml":
		job := nickel.Job{
			Function: "fun sources _data => std.array.first sources",
			Sources:  []nickel.Source{source},
			Related:  declarations,
		}
		err = withoutExcerpt(path, program.Export(ctx, job, &value))
	case ".yaml", ".yml", ".json":
		return s.withData(path, content, format == ".json")
	default:
		err = fmt.Errorf("%s: a values file's name ends in .ncl, .yaml, .yml, .json or .toml", path)
	}
	if err != nil {
		return s, err
	}
	return s.withDecoded(layer{source: path, text: content}, value)
}

func (s Set) withDecoded(top layer, value any) (Set, error) {
	record, isRecord := value.(map[string]any)
	if !isRecord {
		return s, fmt.Errorf("%s: a values file holds a record of fields", top.source)
	}
	if err := check(record, 0); err != nil {
		return s, fmt.Errorf("%s: %w", top.source, err)
	}
	top.record = record
	return s.with(top), nil
}

var tomlReport = regexp.MustCompile(`(?s)^error: toml parse error: TOML parse error at line (\d+),.*?\^\n([^\n]*)`)

// withoutExcerpt shortens a report on bad TOML. The commonest fault is a missing
// quote, and a secret cannot be found and masked without its quotes.
func withoutExcerpt(path string, err error) error {
	if report, ok := errors.AsType[*nickel.Error](err); ok {
		if match := tomlReport.FindStringSubmatch(report.Report); match != nil {
			return fmt.Errorf("%s:%s: invalid TOML: %s", path, match[1], match[2])
		}
	}
	return err
}

// withData returns the set with JSON or YAML on top.
func (s Set) withData(path, content string, isJSON bool) (Set, error) {
	if isJSON {
		value, err := decodeJSON(content)
		if err != nil {
			return s, fmt.Errorf("%s:%w", path, err)
		}
		return s.withDecoded(layer{source: path, text: content}, value)
	}
	value, err := decodeYAML(path, content)
	if err != nil {
		return s, err
	}
	return s.withDecoded(layer{source: path, text: content, coerced: coercedInYAML(content)}, value)
}

func decodeYAML(path, content string) (map[string]any, error) {
	documents, err := manifest.ParseData(path, content)
	if err != nil {
		// The lines that follow quote the file, and nothing knows yet which are secret.
		headline, _, _ := strings.Cut(err.Error(), "\n")
		return nil, errors.New(headline)
	}
	switch len(documents) {
	case 0:
		return map[string]any{}, nil
	case 1:
		return documents[0].Content, nil
	}
	return nil, fmt.Errorf("%s:%d: a values file holds one YAML document", path, documents[1].Line)
}
