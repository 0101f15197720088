package pass_test

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
)

func about(name string, err error) error {
	return &pass.ObjectError{Object: kube.ID{Kind: "Pod", Name: name}, Err: err}
}

func overQuota(name string) error {
	return about(name, apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, name, errors.New("over quota")))
}

func inStep(number string, errs ...error) error {
	return &engine.StepError{Step: &engine.Step{Number: number, Action: "apply"}, Err: errors.Join(errs...)}
}

func TestSummarizeReportsEachCauseOnce(t *testing.T) {
	const quota = `step 1 (apply): pods "a" is forbidden: over quota`
	var dozen []error
	for i := range 12 {
		dozen = append(dozen, errors.New(strconv.Itoa(i)))
	}
	first, second := errors.New("first"), errors.New("second")
	for _, c := range []struct {
		name string
		err  error
		want string
	}{
		{"no fault", nil, "<nil>"},
		{"outside a step", errors.Join(first, second, first), "first\nsecond"},
		{"different causes", errors.Join(inStep("1", about("a", first)), inStep("2", about("a", second))), "step 1 (apply): first\nstep 2 (apply): second"},
		{"one cause in two steps", errors.Join(inStep("1", overQuota("a")), inStep("2", overQuota("b"))), quota + "\nthe same goes for Pod/b"},
		{"one object twice", errors.Join(inStep("1", overQuota("a")), inStep("2", overQuota("a"))), quota},
		{
			"one cause for many objects", inStep("1", overQuota("a"), overQuota("b"), overQuota("c"), overQuota("d"), overQuota("e"), overQuota("f")),
			quota + "\nthe same goes for Pod/b, Pod/c, Pod/d, and 2 more",
		},
		{"many causes", inStep("1", dozen...), "step 1 (apply): 0\n1\n2\n3\n4\n5\n6\n7\n8\n9\nand 2 more"},
		{"a sentence around two errors", fmt.Errorf("%w, and then %w", first, second), "first, and then second"},
	} {
		if got := fmt.Sprint(pass.Summarize(c.err)); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
}

func TestASummaryKeepsTheTypesOfItsErrors(t *testing.T) {
	err := pass.Summarize(errors.Join(inStep("1", overQuota("a")), inStep("2", overQuota("b"))))
	if step, ok := errors.AsType[*engine.StepError](err); !ok || step.Step.Number != "1" || !apierrors.IsForbidden(err) {
		t.Errorf("got %#v, want step 1's Forbidden", err)
	}
}
