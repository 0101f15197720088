package taskserv

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/values"
	"github.com/planrun/planrun/schemas"
)

// A RequiredError says that a value with no default was not given.
type RequiredError struct {
	taskserv, key string
	report        *nickel.Error
}

func (e *RequiredError) Error() string {
	return fmt.Sprintf("%s needs a value for %q: give it with --set or --values\n\n%v", e.taskserv, e.key, e.report)
}

// explain puts a line above Nickel's report that says which of the user's values
// it is about: Nickel has seen them only as data, with no origin.
func (l Loader) explain(ctx context.Context, request Request, q query, report *nickel.Error) error {
	if key := quotedAfter(report, "missing definition for"); key != "" && !strings.Contains(report.Report, "schemas/lib/"+PlanFile) {
		return &RequiredError{taskserv: request.Folder.Name, key: key, report: report}
	}
	if path := q.pathTo(quotedAfter(report, "extra field")); len(path) > 1 {
		fields := q.without(path)
		fields.Want, fields.Path = "fields", path[:len(path)-1]
		if answers, err := l.evaluate(ctx, fields); err == nil {
			return unknownValue(request, path, answers[0].Declared)
		}
		return fmt.Errorf("%w\n\n%w", unknownValue(request, path, nil), report)
	}
	if path := q.pathTo(quotedAfter(report, "contract broken by the value of")); path != nil {
		if err := request.refusedPlaceholder(path); err != nil {
			return err
		}
		given, _ := path.In(q.Values)
		return fmt.Errorf("%s: bad value for %q%s\n\n%w", request.Values.Origin(path), path.String(), textHint(given, report), report)
	}
	if field := quotedAfter(report, "extra field"); field != "" && strings.Contains(report.Report, PlanFile) {
		return fmt.Errorf("%s/%s: unknown field %q%s\n\n%w", request.Folder.Path, PlanFile, field, suggest.Hint(field, planFields()), report)
	}
	return report
}

// textHint helps with a version or a PIN that was read as a number, or a "no" as false.
func textHint(given any, report *nickel.Error) string {
	if hasBareScalar(given) && wantsText.MatchString(report.Report) {
		return "; if it is meant as text, quote it in a file, or use --set-string"
	}
	return ""
}

var wantsText = regexp.MustCompile(`String|expected a string|as a string`)

// hasBareScalar reports whether a value, or an entry of it, is a number or a boolean.
func hasBareScalar(value any) bool {
	switch value := value.(type) {
	case json.Number, int64, float64, bool:
		return true
	case []any:
		return slices.ContainsFunc(value, hasBareScalar)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), hasBareScalar)
	}
	return false
}

// planFields lists the names of the fields of steps, and of their params.
func planFields() (names []string) {
	contracts, _ := schemas.Files.ReadFile("lib/manifest_plan.ncl") // it is embedded
	for _, match := range regexp.MustCompile(`(\w+)\s+\| doc `).FindAllSubmatch(contracts, -1) {
		names = append(names, string(match[1]))
	}
	return names
}

// quotedAfter returns the name that the report quotes after a phrase.
func quotedAfter(report *nickel.Error, phrase string) string {
	match := regexp.MustCompile(phrase + "s? `([^`]+)`").FindStringSubmatch(report.Report)
	if match == nil {
		return ""
	}
	return match[1]
}

// pathsTo lists the paths to the values that have this key.
func (q query) pathsTo(key string) []values.Path {
	var paths []values.Path
	for _, leaf := range values.Leaves(q.Values) {
		if i := slices.Index(leaf, key); i >= 0 {
			paths = append(paths, leaf[:i+1])
		}
	}
	return slices.CompactFunc(paths, slices.Equal)
}

// pathTo is the path to the value that has this key, if only one has.
func (q query) pathTo(key string) values.Path {
	if paths := q.pathsTo(key); len(paths) == 1 {
		return paths[0]
	}
	return nil
}

func (q query) without(path values.Path) query {
	q.Values = values.Set{}.With("", q.Values).Record()
	parent, _ := path[:len(path)-1].In(q.Values)
	if record, ok := parent.(map[string]any); ok {
		delete(record, path[len(path)-1])
	}
	return q
}

// withEnumTags returns the query with a value marked as enum tags, if the report
// shows that an enum contract refused it for being text.
func (q query) withEnumTags(report *nickel.Error) (query, bool) {
	if !strings.Contains(report.Report, "expected an enum") {
		return q, false
	}
	for _, path := range q.pathsTo(quotedAfter(report, "contract broken by the value of")) {
		if _, marked := path.In(q.Tags); !marked {
			q.Tags = values.Set{}.With("", q.Tags).With("", path.Record(true)).Record()
			return q, true
		}
	}
	return q, false
}
