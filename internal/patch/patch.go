// Package patch changes rendered objects as a service's `patches` and `ignore` say.
package patch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// A Target selects objects. Each field that is set must match.
type Target struct {
	Kind      string            `json:"kind,omitempty"`
	Name      string            `json:"name,omitempty"`
	Namespace string            `json:"namespace,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
}

// matches takes an object with no namespace to be in the given one.
func (t Target) matches(object *kube.Object, namespace string) bool {
	for key, value := range t.Labels {
		if kube.Field[any](object, "metadata", "labels", key) != value {
			return false
		}
	}
	namespace = cmp.Or(object.GetNamespace(), namespace)
	return cmp.Or(t.Kind, object.GetKind()) == object.GetKind() && cmp.Or(t.Name, object.GetName()) == object.GetName() && cmp.Or(t.Namespace, namespace) == namespace
}

// A Patch has either a strategic merge patch, or the operations of RFC 6902.
type Patch struct {
	Target Target          `json:"target"`
	Merge  json.RawMessage `json:"merge,omitempty"`
	JSON   json.RawMessage `json:"json,omitempty"`
}

// An Ignore names a field that is set at creation, and then belongs to others.
type Ignore struct {
	Target Target `json:"target"`
	// Path is a JSON pointer, in which * stands for every item or key.
	Path string `json:"path"`
}

// A Set is a service's changes to its objects.
type Set struct {
	Patches []Patch  `json:"patches,omitempty"`
	Ignore  []Ignore `json:"ignore,omitempty"`
}

// Check finds the faults that need no objects.
func (s Set) Check() error {
	for i, patch := range s.Patches {
		if (patch.Merge == nil) == (patch.JSON == nil) {
			return fmt.Errorf("patch %d needs one of `merge` and `json`", i+1)
		}
	}
	for i, ignore := range s.Ignore {
		if !strings.HasPrefix(ignore.Path, "/") {
			return fmt.Errorf("ignore %d: its path must start with a slash, as \"/spec/replicas\" does", i+1)
		}
	}
	return nil
}

// A Patcher applies a set, and notes which of its entries have matched. It is not safe for concurrent use.
type Patcher struct {
	Set
	// Namespace is that of the objects which name none.
	Namespace string
	matched   map[string]bool
}

// Apply returns the documents as the set leaves them. It changes none in place.
func (p *Patcher) Apply(documents []engine.Document) ([]engine.Document, error) {
	if len(p.Patches)+len(p.Ignore) == 0 {
		return documents, nil
	}
	documents = slices.Clone(documents)
	for i := range documents {
		object := &kube.Object{Object: documents[i].Content}
		for n, patch := range p.Patches {
			if !p.match(fmt.Sprint("patch ", n+1), patch.Target, object) {
				continue
			}
			patched, err := patch.apply(object)
			if err != nil {
				return nil, fmt.Errorf("patch %d: %s: %w", n+1, kube.IDOf(object), err)
			}
			object = patched
		}
		var paths []string
		for n, ignore := range p.Ignore {
			if p.match(fmt.Sprint("ignore ", n+1), ignore.Target, object) {
				paths = append(paths, ignore.Path)
			}
		}
		if paths != nil {
			object = kube.With(object, strings.Join(paths, "\n"), "metadata", "annotations", ignoreAnnotation)
		}
		documents[i].Content = object.Object
	}
	return documents, nil
}

func (p *Patcher) match(entry string, target Target, object *kube.Object) bool {
	if !target.matches(object, p.Namespace) {
		return false
	}
	if p.matched == nil {
		p.matched = map[string]bool{}
	}
	p.matched[entry] = true
	return true
}

// RequireMatches returns an error for each entry that has matched no object so far.
func (p *Patcher) RequireMatches() (err error) {
	require := func(entry string, target Target) {
		if !p.matched[entry] {
			shown, _ := json.Marshal(target) // it holds only text
			err = errors.Join(err, fmt.Errorf("%s matches no object: its target is %s", entry, shown))
		}
	}
	for n, patch := range p.Patches {
		require(fmt.Sprint("patch ", n+1), patch.Target)
	}
	for n, ignore := range p.Ignore {
		require(fmt.Sprint("ignore ", n+1), ignore.Target)
	}
	return err
}

func (p Patch) apply(object *kube.Object) (_ *kube.Object, err error) {
	defer func() {
		if recover() != nil { // as the library does for an operation without its value
			err = errors.New("the patch is malformed")
		}
	}()
	content, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	switch typed, unknown := scheme.Scheme.New(object.GroupVersionKind()); {
	case p.JSON != nil:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(p.JSON); err == nil {
			content, err = operations.Apply(content)
		}
	case unknown != nil: // as with kubectl, a custom resource's lists are replaced
		content, err = jsonpatch.MergePatch(content, p.Merge)
	default:
		content, err = strategicpatch.StrategicMergePatch(content, p.Merge, typed)
	}
	patched := &kube.Object{}
	if err = cmp.Or(err, kjson.Unmarshal(content, &patched.Object)); err == nil && (patched.GetKind() == "" || patched.GetName() == "") {
		err = errors.New("a patch cannot remove an object, its kind or its name")
	}
	return patched, err
}
