package taskserv

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/values"
)

// StandardOperations lists the operations that every taskserv has, steps or none.
func StandardOperations() []string { return []string{"init", "update", "delete", "restart"} }

// A Taskserv is a folder, evaluated with a user's values. It renders templates
// as they are asked for, and is not safe for concurrent use.
type Taskserv struct {
	Folder          *Folder
	Name, Namespace string
	Values          map[string]any
	// Given lists the paths of the values that the user set.
	Given []string
	// Mask knows this service's secrets, and no other's. It learns more from each
	// template that is rendered, so render all that is needed before printing any.
	Mask *secret.Mask

	operations map[string]json.RawMessage
	files      map[string]*engine.File
	// variables are the values as templates get them, with their secrets marked.
	variables any
}

var namePattern = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)

// ValidName reports whether name can be an instance's name or namespace.
func ValidName(name string) bool { return len(name) <= 63 && namePattern.MatchString(name) }

func newTaskserv(request Request, a answer, mask *secret.Mask) (*Taskserv, error) {
	t := &Taskserv{Folder: request.Folder, Values: a.Taskserv, operations: a.Plan, files: map[string]*engine.File{}, Mask: mask}
	t.variables = markSecrets(t.Values, mask)
	t.Name, _ = t.Values["name"].(string)
	t.Namespace, _ = t.Values["namespace"].(string)
	if !ValidName(t.Name) || !ValidName(t.Namespace) {
		return nil, fmt.Errorf("%s/%s: name and namespace must each be at most 63 lower-case letters, digits and inner dashes",
			t.Folder.Path, ValuesFile)
	}
	for _, path := range values.Leaves(request.Values.Record()) {
		t.Given = append(t.Given, path.String())
	}
	return t, nil
}

// Operations lists the standard operations, then the author's own by name.
func (t *Taskserv) Operations() []string {
	names := StandardOperations()
	for _, name := range slices.Sorted(maps.Keys(t.operations)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Plan resolves an operation: its steps, with their templates rendered and parsed.
// It reports the errors of all the steps at once.
func (t *Taskserv) Plan(ctx context.Context, operation string) (*engine.Plan, error) {
	plan, err := t.Draft(ctx, operation)
	if err != nil {
		return nil, err
	}
	return plan, nil
}

// Draft is [Taskserv.Plan] for validation. If only templates fail, it returns the
// plan with the error, and their files are blank. Such a plan must not be run.
func (t *Taskserv) Draft(ctx context.Context, operation string) (*engine.Plan, error) {
	if known := t.Operations(); !slices.Contains(known, operation) {
		return nil, fmt.Errorf("%s has no operation %q (it has %s)%s",
			t.Folder.Name, operation, strings.Join(known, ", "), suggest.Hint(operation, known))
	}
	if typo := t.misspelledOperation(operation); typo != "" {
		return nil, fmt.Errorf("%s/%s has no %s, but has %q: is that a typo? If not, add `%[3]s = []`",
			t.Folder.Path, PlanFile, operation, typo)
	}
	steps, err := decodeSteps(t.operations[operation])
	if err != nil {
		return nil, fmt.Errorf("%s/%s: %s: %w", t.Folder.Path, PlanFile, operation, err)
	}
	err = t.attachFiles(ctx, steps)
	return &engine.Plan{
		Name: t.Name, Namespace: t.Namespace, Operation: operation,
		Values: t.Values, Dir: t.Folder.Dir, Steps: steps,
	}, err
}

// misspelledOperation returns the author's operation that looks like a standard one that
// the plan lacks. Otherwise `udpate = [...]` would make update a silent no-op.
func (t *Taskserv) misspelledOperation(operation string) string {
	if _, present := t.operations[operation]; present {
		return ""
	}
	for _, own := range t.Operations()[len(StandardOperations()):] {
		if oneEditApart(strings.ToLower(own), operation) {
			return own
		}
	}
	return ""
}

// oneEditApart reports whether a becomes b by adding, dropping, changing or
// swapping one letter. It is stricter than a suggestion: "restore" is no typo.
func oneEditApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
