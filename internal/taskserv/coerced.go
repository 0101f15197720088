package taskserv

import (
	"context"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/values"
)

// checkCoercedValues refuses a value that parsing has changed, such as 1.10 to 1.1,
// if the field's default is a string and no contract has caught it. It also
// refuses `--set args.0=x`, which would put a record in place of an array.
func (l Loader) checkCoercedValues(ctx context.Context, request Request, q query) error {
	for _, path := range request.Values.Coerced() {
		fallback := q.without(path)
		fallback.Want, fallback.Path = "value", path
		answers, err := l.evaluate(ctx, fallback)
		if err != nil {
			continue // it has no default
		}
		given, _ := path.In(q.Values)
		_, gaveRecord := given.(map[string]any)
		if _, wasArray := answers[0].Value.([]any); gaveRecord && wasArray {
			return fmt.Errorf("%s: %w", request.Values.Origin(path), values.ErrIndex)
		}
		if !gaveRecord && isText(answers[0].Value) {
			return fmt.Errorf("%s: %q is text by default, and this value would be read as a number or a boolean, and changed; "+
				"quote it in a file, or use --set-string", request.Values.Origin(path), path.String())
		}
	}
	return ctx.Err()
}

// isText reports whether value is a string, or an array of some.
func isText(value any) bool {
	if items, isArray := value.([]any); isArray {
		return len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool { return !isText(item) })
	}
	_, isString := value.(string)
	return isString
}
