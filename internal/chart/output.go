package chart

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/yaml"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kube"
)

// An Output is what a chart renders for an install or for an upgrade.
type Output struct {
	// CRDs come from crds/. Objects and Hooks come from the templates.
	CRDs, Objects, Hooks []engine.Document
	Notes                string
}

// All returns the documents of all three kinds.
func (o *Output) All() []engine.Document { return slices.Concat(o.CRDs, o.Objects, o.Hooks) }

func objectOf(document engine.Document) *kube.Object { return &kube.Object{Object: document.Content} }

// HooksFor returns the hooks of an event, such as "pre-install", in the order in which Helm runs them.
func (o *Output) HooksFor(event string) []engine.Document {
	hooks := slices.DeleteFunc(slices.Clone(o.Hooks), func(hook engine.Document) bool { return !slices.Contains(kube.HookEvents(objectOf(hook)), event) })
	rank := func(hook *kube.Object) int {
		// A kind that Helm does not know comes last.
		return int(uint16(slices.Index(releaseutil.InstallOrder, hook.GetKind())))
	}
	slices.SortStableFunc(hooks, func(first, second engine.Document) int {
		a, b := objectOf(first), objectOf(second)
		return cmp.Or(cmp.Compare(kube.HookWeight(a), kube.HookWeight(b)), strings.Compare(a.GetName(), b.GetName()), cmp.Compare(rank(a), rank(b)))
	})
	return hooks
}

// output parses what the engine returned.
func (c *Chart) output(files map[string]string) (*Output, error) {
	out := &Output{Notes: strings.TrimSpace(files[path.Join(c.helm.Name(), "templates", "NOTES.txt")])}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	documents, err := c.parse(files)
	for _, document := range documents {
		if kube.IsHook(objectOf(document)) {
			out.Hooks = append(out.Hooks, document)
		} else {
			out.Objects = append(out.Objects, document)
		}
	}
	return out, err
}

// parse reads files as Helm does, which lets a key, and an object, be repeated. The last one counts.
func (c *Chart) parse(files map[string]string) ([]engine.Document, error) {
	var documents []engine.Document
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		shown := path.Join(c.Path, strings.TrimPrefix(name, c.helm.Name()+"/"))
		for line, text := range split(files[name]) {
			documents, texts = append(documents, engine.Document{Path: shown, Line: line}), append(texts, text)
		}
	}
	err := fanout.All(len(texts), runtime.GOMAXPROCS(0), func(i int) error {
		encoded, err := yaml.YAMLToJSON([]byte(texts[i]))
		if err == nil {
			var value any
			value, err = kube.DecodeJSON(encoded)
			documents[i].Content, _ = value.(map[string]any)
			if value != nil && documents[i].Content == nil {
				err = errors.New("it is no mapping")
			}
		}
		if err != nil {
			return fmt.Errorf("%s: the document at line %d of its output is not a manifest: %w", documents[i].Path, documents[i].Line, err)
		}
		return nil
	})

	var flat []engine.Document
	index := map[string]int{}
	for _, document := range documents {
		contents := []any{document.Content}
		if items, isList := document.Content["items"].([]any); isList && strings.HasSuffix(objectOf(document).GetKind(), "List") {
			contents = items
		}
		for _, content := range contents {
			document.Content, _ = content.(map[string]any)
			key := fmt.Sprint(kube.IDOf(objectOf(document)), kube.IDOf(objectOf(document)).Group, kube.HookEvents(objectOf(document)))
			if earlier, repeated := index[key]; repeated {
				flat[earlier] = document
			} else if len(document.Content) > 0 {
				index[key], flat = len(flat), append(flat, document)
			}
		}
	}
	return flat, err
}

// split yields the documents of a text, each with its first line. As in Helm, a
// separator need not end its line: a template may have trimmed the newline.
func split(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		line := 1
		for document := range strings.SplitSeq(strings.TrimPrefix(strings.TrimSpace(text), "---"), "\n---") {
			if trimmed := strings.TrimSpace(document); trimmed != "" && !yield(line, trimmed+"\n") {
				return
			}
			line += strings.Count(document, "\n") + 1
		}
	}
}
