package helmrelease

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/nickel"
)

// A Release is one revision of a Helm release, without its secrets.
type Release struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Chart     string `json:"chart"`
	Version   string `json:"version"`
	Revision  int    `json:"revision"`
	// Values are those that its user gave. The ones that Withheld lists are placeholders.
	Values   map[string]any `json:"values,omitempty"`
	Withheld []string       `json:"withheld,omitempty"`
}

// Nickel returns the release as a field of planrun.ncl's services. What is not known fails evaluation.
func (r *Release) Nickel() string {
	return fmt.Sprintf("%s = {\n  chart = { repo = %s, name = %s, version = %s },\n  namespace = %s,\n  values = %s,\n},\n",
		fieldName(r.Name), literal(withheld("chart.repo"), ""), quote(r.Chart), quote(r.Version), quote(r.Namespace), literal(r.Values, "  "))
}

func literal(value any, indent string) string {
	var lines strings.Builder
	open, end := "{", "}"
	switch value := value.(type) {
	case nil:
		return "null"
	case withheld:
		return "std.fail_with " + quote("fill in "+string(value))
	case string:
		return quote(value)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fmt.Fprintf(&lines, "%s  %s = %s,\n", indent, fieldName(key), literal(value[key], indent+"  "))
		}
	case []any:
		open, end = "[", "]"
		for _, item := range value {
			fmt.Fprintf(&lines, "%s  %s,\n", indent, literal(item, indent+"  "))
		}
	default:
		return fmt.Sprint(value)
	}
	if lines.Len() == 0 {
		return open + end
	}
	return open + "\n" + lines.String() + indent + end
}

var control = regexp.MustCompile(`[\x00-\x1f\x7f]`)

// quote also escapes what a terminal would act on, or a paste would lose.
func quote(text string) string {
	return control.ReplaceAllStringFunc(nickel.Quote(text), func(c string) string { return fmt.Sprintf(`\x%02x`, c[0]) })
}

var (
	identifier = regexp.MustCompile(`^[a-zA-Z][\w-]*$`)
	keywords   = strings.Fields("Array Bool Dyn Number String as default doc else false forall force fun if import in include let match not_exported null optional or priority rec then true")
)

// fieldName quotes a key only where Nickel needs that.
func fieldName(key string) string {
	if identifier.MatchString(key) && !slices.Contains(keywords, key) {
		return key
	}
	return quote(key)
}
