package validate

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
)

var enumMarker = regexp.MustCompile(`(?m)^\+(k8s:)?enum$`)

// unmarkedEnums are types that the server holds to their constants, though the API's source does not say so.
var unmarkedEnums = []string{
	"meta/v1.LabelSelectorOperator", "apps/v1.PersistentVolumeClaimRetentionPolicyType", "core/v1.ResourceResizeRestartPolicy",
	"autoscaling/v2.ScalingPolicySelect", "autoscaling/v2.HPAScalingPolicyType", "autoscaling/v2.MetricSourceType", "autoscaling/v2.MetricTargetType",
	"core/v1.OSName",
}

func shortName(pkg, name string) string {
	return path.Base(path.Dir(pkg)) + "/" + path.Base(pkg) + "." + name
}

// enumsOf reads, from the source of a scheme's packages, the values of each enum.
func enumsOf(t *testing.T, scheme *runtime.Scheme) map[string][]string {
	packages := map[string]bool{}
	for _, goType := range scheme.AllKnownTypes() {
		packages[goType.PkgPath()] = true
	}
	dirs, err := exec.CommandContext(t.Context(), "go", slices.AppendSeq([]string{"list", "-find", "-f", "{{.Dir}}"}, maps.Keys(packages))...).Output()
	if err != nil {
		t.Fatal(err)
	}
	constants, marked := map[string][]string{}, slices.Clone(unmarkedEnums)
	for dir := range strings.Lines(string(dirs)) {
		dir = strings.TrimSpace(dir)
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, "types.go"), nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GenDecl:
				if node.Tok == token.TYPE && enumMarker.MatchString(node.Doc.Text()) {
					marked = append(marked, shortName(dir, node.Specs[0].(*ast.TypeSpec).Name.Name))
				}
			case *ast.ValueSpec:
				if name, value, ok := constantOf(node); ok && value != "" {
					constants[shortName(dir, name)] = append(constants[shortName(dir, name)], value)
				}
			}
		}
	}
	maps.DeleteFunc(constants, func(name string, values []string) bool {
		// The table has no way to spell a value with a space, such as a certificate's usage or an unread constant.
		return !slices.Contains(marked, name) || strings.Contains(strings.Join(values, ""), " ")
	})
	for name, values := range constants {
		constants[name] = slices.Compact(slices.Sorted(slices.Values(values)))
	}
	return constants
}

// constantOf reads `A Type = "a"` and `A = Type("a")`.
func constantOf(spec *ast.ValueSpec) (typeName, value string, ok bool) {
	if len(spec.Values) != 1 {
		return "", "", false
	}
	kind, expression := spec.Type, spec.Values[0]
	if call, isCall := expression.(*ast.CallExpr); isCall && len(call.Args) == 1 {
		kind, expression = call.Fun, call.Args[0]
	}
	named, ok := kind.(*ast.Ident)
	if !ok {
		return "", "", false
	}
	value = "not read"
	if literal, isLiteral := expression.(*ast.BasicLit); isLiteral {
		value, _ = strconv.Unquote(literal.Value)
	}
	return named.Name, value, true
}
