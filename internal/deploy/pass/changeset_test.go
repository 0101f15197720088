package pass_test

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/pass"
)

type blind struct{ engine.Action }

type previewing struct{ engine.Action }

func (previewing) Preview(context.Context, *engine.Call) ([]engine.Change, error) { return nil, nil }

func TestAStepThatCannotBePreviewedIsListedAsUnchecked(t *testing.T) {
	created := []engine.Change{{Object: "ConfigMap/shop/config", Verb: engine.Created}}
	changes := pass.NewChangeSet(engine.Actions{"apply": previewing{}, "notify": blind{}}, []engine.Preview{
		{Step: &engine.Step{Action: "apply"}, Changes: created},
		{Step: &engine.Step{Action: "apply"}},
		{Step: &engine.Step{Action: "notify", File: &engine.File{Name: "message"}}},
	})
	var got [][]engine.Change
	for _, step := range changes.Steps {
		got = append(got, step.Changes)
	}
	want := [][]engine.Change{created, nil, {engine.Unchecked("notify message", engine.Ran, "only running it shows what it does")}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOnlyChangesToDeclaredStateAreDifferences(t *testing.T) {
	type verbs = []engine.Verb
	changes := func(verbs verbs) (changes []engine.Change) {
		for _, verb := range verbs {
			changes = append(changes, engine.Change{Verb: verb})
		}
		return changes
	}
	for _, c := range []struct {
		name             string
		steps, leftovers verbs
		want             int
	}{
		{"no changes", nil, nil, 0},
		{"writes", verbs{engine.Created, engine.Updated, engine.Replaced, engine.Deleted}, nil, 4},
		{"nothing to do", verbs{engine.Unchanged, engine.Kept, engine.Absent}, nil, 0},
		{"what every run repeats", verbs{engine.Restarted, engine.Scaled, engine.Ran}, nil, 0},
		{"one leftover pruned and one kept", verbs{engine.Updated}, verbs{engine.Deleted, engine.Kept}, 2},
	} {
		set := pass.ChangeSet{Steps: []engine.Preview{{}, {Changes: changes(c.steps)}}, Leftovers: changes(c.leftovers)}
		if got := set.Differences(); got != c.want {
			t.Errorf("%s: got %d differences, want %d", c.name, got, c.want)
		}
	}
}
