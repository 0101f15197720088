package patch

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

const (
	pod    = `{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {tier: front}}, spec: `
	widget = `{apiVersion: shop.example/v1, kind: Widget, metadata: {name: web}, spec: `
	spec   = `{priority: 9007199254740993, containers: [{name: a, image: one}, {name: b, image: two}]}}`
)

func patched(t *testing.T, object, set string) (map[string]any, error) {
	t.Helper()
	patcher := Patcher{Set: parse[Set](t, set), Namespace: "shop"}
	if err := patcher.Check(); err != nil {
		return nil, err
	}
	given := []engine.Document{{Content: parse[map[string]any](t, object)}}
	documents, err := patcher.Apply(given)
	if diff := cmp.Diff(parse[map[string]any](t, object), given[0].Content); diff != "" {
		t.Errorf("the original was changed:\n%s", diff)
	}
	if err != nil {
		return nil, err
	}
	return documents[0].Content, patcher.RequireMatches()
}

func TestPatchesChangeTheirTargets(t *testing.T) {
	for name, c := range map[string]struct{ kind, patches, want string }{
		"a list is merged by its key": {pod, `{target: {kind: Pod}, merge: {spec: {containers: [{name: b, image: new}]}}}`,
			`{priority: 9007199254740993, containers: [{name: a, image: one}, {name: b, image: new}]}}`},
		"null and $patch delete": {pod, `{target: {labels: {tier: front}}, merge: {spec: {priority: null, containers: [{name: a, $patch: delete}]}}}`,
			`{containers: [{name: b, image: two}]}}`},
		"a custom resource's list is replaced": {widget, `{target: {name: web, namespace: shop}, merge: {spec: {containers: [{name: c}]}}}`,
			`{priority: 9007199254740993, containers: [{name: c}]}}`},
		"JSON operations, after a merge": {pod, `{target: {}, merge: {spec: {priority: 1}}},
			{target: {}, json: [{op: test, path: /spec/priority, value: 1}, {op: remove, path: /spec/containers/0}]}`,
			`{priority: 1, containers: [{name: b, image: two}]}}`},
	} {
		got, err := patched(t, c.kind+spec, "{patches: ["+c.patches+"]}")
		if diff := cmp.Diff(parse[map[string]any](t, c.kind+c.want), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestABadPatchIsAnErrorThatNamesIt(t *testing.T) {
	for set, want := range map[string]string{
		`patches: [{target: {}, merge: {}}, {target: {kind: Service}, merge: {}}]`:        `patch 2 matches no object: its target is {"kind":"Service"}`,
		`patches: [{target: {kind: Pod, name: other}, merge: {}}]`:                        "patch 1 matches no object",
		`patches: [{target: {namespace: other}, merge: {}}]`:                              "patch 1 matches no object",
		`patches: [{target: {labels: {tier: back}}, merge: {}}]`:                          "patch 1 matches no object",
		`patches: [{target: {}}]`:                                                         "patch 1 needs one of",
		`patches: [{target: {}, merge: {}, json: []}]`:                                    "patch 1 needs one of",
		`patches: [{target: {}, json: [{op: remove, path: /spec/absent}]}]`:               "patch 1: Pod/web",
		`patches: [{target: {}, json: [{op: rename, path: /spec}]}]`:                      "patch 1: Pod/web",
		`patches: [{target: {}, json: [{op: add, path: /spec/x}, {op: test, path: ""}]}]`: "patch 1: Pod/web",
		`patches: [{target: {}, merge: {spec: {containers: [{image: nameless}]}}}]`:       "patch 1: Pod/web",
		`patches: [{target: {}, merge: {$patch: delete}}]`:                                "patch 1: Pod/web",
		`ignore: [{target: {kind: Service}, path: /spec}]`:                                "ignore 1 matches no object",
		`ignore: [{target: {}, path: spec.replicas}]`:                                     "must start with a slash",
	} {
		if _, err := patched(t, pod+spec, set); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", set, err, want)
		}
	}
}

func TestAnIgnoredFieldIsAsTheLiveObjectHasIt(t *testing.T) {
	const declared = `{a/b: 1, gone: 1, ours: 1, hooks: [{name: a, ca: first}, {name: b, ca: first}, {name: new, ca: first}]}}`
	live := &kube.Object{Object: parse[map[string]any](t, widget+`{a/b: 2, ours: 2, hooks: [{name: b, ca: theirs}, {name: a}]}}`)}
	content, err := patched(t, widget+declared, `ignore: [{target: {}, path: /spec/a~1b}, {target: {}, path: /spec/gone}, {target: {}, path: "/spec/hooks/*/ca"}]`)
	if err != nil {
		t.Fatal(err)
	}
	manifest := &kube.Object{Object: content}
	for want, got := range map[string]*kube.Object{
		`{a/b: 2, ours: 1, hooks: [{name: a}, {name: b, ca: theirs}, {name: new, ca: first}]}}`: YieldIgnored(manifest, live),
		declared: YieldIgnored(manifest, nil),
	} {
		if diff := cmp.Diff(parse[map[string]any](t, widget+want)["spec"], got.Object["spec"]); diff != "" {
			t.Error(diff)
		}
	}
}
