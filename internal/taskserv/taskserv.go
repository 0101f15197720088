package taskserv

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/patch"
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
	// Mask knows this service's secrets, and no other's. It learns more from each
	// template that is rendered, so render all that is needed before printing any.
	Mask *secret.Mask

	operations map[string]json.RawMessage
	files      map[string]*engine.File
	// variables are the values as templates get them, with their secrets marked.
	variables any

	// given are the values that the user set, in the planrun.ncl of workspaceDir if that is not empty.
	given        values.Set
	workspaceDir string

	// confined marks a remote taskserv that is not trusted. If it needs trust, trustErr refuses
	// its operations. It still loads, so that it can be locked and read.
	confined bool
	trustErr error
	// isSource marks a service that is only a chart, a kustomization or manifests.
	isSource bool

	loader Loader
	// base is the folder from which the paths of its sources start.
	base    string
	specs   map[string]SourceSpec
	sources map[string]*openSource
	patcher patch.Patcher
	// standIns means that a chart was rendered offline, with made-up values for those that it generates.
	standIns bool

	// bundling serialises Bundle and BundleFor. inputs is the digest that Bundle computed.
	bundling sync.Mutex
	inputs   string
}

var namePattern = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)

// ValidName reports whether name can be an instance's name or namespace.
func ValidName(name string) bool { return len(name) <= 63 && namePattern.MatchString(name) }

func (l Loader) newTaskserv(request Request, a answer) (*Taskserv, error) {
	t := &Taskserv{Folder: request.Folder, Values: a.Taskserv, operations: a.Plan, files: map[string]*engine.File{}, Mask: l.Mask}
	t.variables = markSecrets(t.Values, l.Mask)
	t.loader, t.base, t.sources = l, request.Folder.Dir, map[string]*openSource{}
	t.given, t.workspaceDir = request.Values, request.WorkspaceDir
	t.confined = request.isConfined()
	t.trustErr = t.checkTrust()
	t.Name, _ = t.Values["name"].(string)
	t.Namespace, _ = t.Values["namespace"].(string)
	if !ValidName(t.Name) || !ValidName(t.Namespace) {
		return nil, fmt.Errorf("%s/%s: name and namespace must each be at most 63 lower-case letters, digits and inner dashes",
			t.Folder.Path, ValuesFile)
	}
	t.patcher = patch.Patcher{Set: request.Patches, Namespace: t.Namespace}
	return t, nil
}

// Instance names the taskserv's installation.
func (t *Taskserv) Instance() bundle.Instance {
	return bundle.Instance{Namespace: t.Namespace, Name: t.Name}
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

// RequireOperation fails unless the taskserv has an operation of that name.
func (t *Taskserv) RequireOperation(name string) error {
	known := t.Operations()
	if slices.Contains(known, name) {
		return nil
	}
	return fmt.Errorf("%s has no operation %q (it has %s)%s", t.Folder.Name, name, strings.Join(known, ", "), suggest.Hint(name, known))
}

// Plan resolves an operation: its steps, with their templates rendered and parsed.
// It reports the errors of all the steps at once.
func (t *Taskserv) Plan(ctx context.Context, operation string) (*engine.Plan, error) {
	plan, err := t.Draft(ctx, operation)
	if err == nil {
		err = t.requirePatchMatches(ctx)
	}
	if err != nil {
		return nil, err
	}
	return plan, nil
}

// Draft is [Taskserv.Plan] for validation. If only templates fail, it returns the
// plan with the error, and their files are blank. Such a plan must not be run.
func (t *Taskserv) Draft(ctx context.Context, operation string) (*engine.Plan, error) {
	return t.draft(ctx, operation, &expansion{required: bundle.Init})
}

// Outline is [Taskserv.Plan] without the steps of charts, which take time to render.
func (t *Taskserv) Outline(ctx context.Context, operation string) (*engine.Plan, error) {
	return t.draft(ctx, operation, &expansion{outline: true})
}

// HasStandIns reports whether a chart has been rendered offline, with made-up passwords or keys.
func (t *Taskserv) HasStandIns() bool { return t.standIns }

func (t *Taskserv) draft(ctx context.Context, operation string, e *expansion) (*engine.Plan, error) {
	if err := cmp.Or(t.trustErr, t.RequireOperation(operation)); err != nil {
		return nil, err
	}
	if typo := t.misspelledOperation(operation); typo != "" {
		return nil, fmt.Errorf("%s/%s has no %s, but has %q: is that a typo? If not, add `%[3]s = []`",
			t.Folder.Path, PlanFile, operation, typo)
	}
	steps, sourced, err := decodeSteps(t.operations[operation])
	if err != nil {
		return nil, fmt.Errorf("%s/%s: %s: %w", t.Folder.Path, PlanFile, operation, err)
	}
	err = t.attachFiles(ctx, steps, sourced)
	if len(sourced) > 0 {
		if e.contents == nil {
			e.contents, e.faults = map[string]*content{}, map[string]error{}
		}
		var sourceErr error
		if steps, sourceErr = t.expand(ctx, e, operation, steps, sourced); sourceErr != nil {
			return nil, errors.Join(err, sourceErr)
		}
		engine.NumberSteps(steps)
		t.standIns = t.standIns || e.standIns
	}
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
