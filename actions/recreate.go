package actions

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/guard"
	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/kube"
)

type recreateParams struct {
	ExpandClaims bool `json:"expand_claims"`
}

func recreateAction() engine.Action {
	return kubeAction[recreateParams]{effects: always[recreateParams](engine.Effects{Creates: true, Replaces: true}), do: recreate}
}

func recreate(ctx context.Context, s stepRun, params recreateParams) ([]engine.Change, error) {
	return s.Applier.All(ctx, s.step, func(ctx context.Context, object *apply.Object, live *kube.Object) (engine.Change, error) {
		return applyOrReplace(ctx, s, object, live, params)
	})
}

func applyOrReplace(ctx context.Context, s stepRun, object *apply.Object, live *kube.Object, params recreateParams) (engine.Change, error) {
	change, err := s.apply(ctx, object, live)
	if live != nil && cannotGoBack(s.Task, object, err) {
		s.Warn(ctx, "%s stays as it is: the server refuses its earlier form, and no 'recreate step allows replacing it", object.ID)
		return engine.Change{Verb: engine.Kept, Note: "it cannot go back"}, nil
	}
	if immutable, ok := errors.AsType[*apply.ImmutableError](err); ok && live != nil {
		change, err = replace(ctx, s, object, live, params)
		if _, guarded := errors.AsType[*guard.Refusal](err); guarded {
			err = fmt.Errorf("%w\n%w", err, immutable.Refusal)
		}
	}
	return change, err
}

// cannotGoBack reports whether a rollback has to leave a custom resource as it is.
// To replace one unasked could destroy what it stands for, such as a cloud's database.
func cannotGoBack(task bundle.Task, object *apply.Object, refusal error) bool {
	mayReplace := kube.IsImmutable(refusal) && slices.Contains(task.Replaceable, object.In(task.Namespace))
	return task.Restores != 0 && object.Resource.IsCustom() && (apierrors.IsInvalid(refusal) || kube.IsSchemaViolation(refusal)) && !mayReplace
}

// replace deletes an object and makes it anew.
func replace(ctx context.Context, s stepRun, object *apply.Object, live *kube.Object, params recreateParams) (engine.Change, error) {
	change := engine.Change{Verb: engine.Replaced, Note: "an immutable field changed", Diff: s.Applier.DiffOfReplacing(live, object.Manifest)}
	cause := guard.ByRecreate
	sameSelector := reflect.DeepEqual(kube.Field[any](live, "spec", "selector"), kube.Field[any](object.Manifest, "spec", "selector"))
	if object.Is(kube.StatefulSets) && sameSelector {
		// The new StatefulSet adopts the pods of the old one, so none need stop.
		cause, change.Note = guard.ByOrphaning, change.Note+"; its pods were kept"
	}
	if params.ExpandClaims && object.Is(kube.StatefulSets) {
		if err := expandClaims(ctx, s, object); err != nil {
			return change, err
		}
	}
	return change, s.Applier.Replace(ctx, s.step, object, live, cause)
}

// expandClaims grows a StatefulSet's claims to the sizes in its new templates.
func expandClaims(ctx context.Context, s stepRun, set *apply.Object) error {
	claims, err := s.Client.List(ctx, kube.Claims, set.Namespace, "")
	for _, claim := range claims {
		template, _ := volumes.TemplateOf(set.Manifest, claim.GetName())
		if template == nil {
			continue
		}
		switch has, wants := apply.SizeOf(claim), apply.SizeOf(template); wants.Cmp(has) {
		case -1:
			return fmt.Errorf("%s has %s, and a claim cannot shrink to %s", kube.IDOf(claim), &has, &wants)
		case 1:
			if _, err := s.Writer.Merge(ctx, kube.Claims.Ref(set.Namespace, claim.GetName()), apply.SizePatch(wants), kube.Manager+"-expand"); err != nil {
				return err
			}
		}
	}
	return err
}
