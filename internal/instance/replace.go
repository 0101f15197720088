package instance

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// An ImmutableError is a refused update that replacing the object would get round.
type ImmutableError struct{ Refusal error }

func (e *ImmutableError) Error() string {
	return e.Refusal.Error() + "; the 'recreate action replaces an object that holds no data, " +
		"and with params.expand_claims it grows a StatefulSet's claims"
}

func (e *ImmutableError) Unwrap() error { return e.Refusal }

var immutability = regexp.MustCompile(`immutable|updates to .* are forbidden|(may not|cannot|can not) (change|be changed|be updated)`)

func markImmutable(err error) error {
	if apierrors.IsInvalid(err) && immutability.MatchString(err.Error()) {
		return &ImmutableError{Refusal: err}
	}
	return err
}

// refuseHeadlessChange finds the one immutable change that the server passes
// over: to a Service without an address, it would give none.
func refuseHeadlessChange(object *Object, live *kube.Object) error {
	headless := object.Is(kube.Services) && kube.Field[string](live, "spec", "clusterIP") == corev1.ClusterIPNone
	if !headless {
		return nil
	}
	if spec := kube.Decode[corev1.ServiceSpec](object.Manifest, "spec"); spec.ClusterIP != "" || spec.ClusterIPs != nil || spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	return &ImmutableError{Refusal: fmt.Errorf("%s: it is headless, and spec.clusterIP is immutable", object.ID)}
}

// CannotGoBack reports whether a rollback has to leave a custom resource as it
// is, as the server refuses its earlier form. To replace it unasked could
// destroy what it stands for, such as a cloud's database.
func (s *Session) CannotGoBack(object *Object, refusal error) bool {
	_, immutable := errors.AsType[*ImmutableError](refusal)
	replaces := immutable && slices.Contains(s.Replaceable, object.In(s.Namespace))
	return s.Restores != 0 && object.Resource.IsCustom() && (apierrors.IsInvalid(refusal) || kube.IsSchemaViolation(refusal)) && !replaces
}

// Replace deletes the live object, waits until it is gone, and applies the new
// one, once the server has accepted that.
func (s *Session) Replace(ctx context.Context, step *engine.Step, object *Object, live *kube.Object, cause Cause) error {
	if err := errors.Join(s.guard(ctx, object.Ref, live, cause), s.validateAsNew(ctx, object, live)); err != nil {
		return err
	}
	if err := s.carryReplicas(ctx, step, object, live); err != nil {
		return err
	}
	if _, err := s.Delete(ctx, object.Ref, live, cause); err != nil || !s.real {
		return err
	}
	if err := s.AwaitGone(ctx, map[kube.Ref]*kube.Object{object.Ref: live}); err != nil {
		return err
	}
	_, err := s.Apply(ctx, step, object, nil)
	return err
}

// validateAsNew has the server check a manifest as if the live object had gone.
func (s *Session) validateAsNew(ctx context.Context, object *Object, live *kube.Object) error {
	// The server notices that the name is taken only after all else has passed.
	_, err := s.Client.Create(ctx, object.Ref, withoutAllocations(object.Manifest, live), kube.Write{DryRun: true})
	if err == nil || isMoved(err) || strings.Contains(err.Error(), "exceeded quota") && takesNoMoreQuota(object.Manifest, live) {
		return nil
	}
	return err
}

// withoutAllocations leaves out the address and the ports that a live Service
// holds, and would free.
func withoutAllocations(manifest, live *kube.Object) *kube.Object {
	if !kube.IDOf(live).Is(kube.Services) {
		return manifest
	}
	held, service := kube.Decode[corev1.ServiceSpec](live, "spec"), manifest.DeepCopy()
	spec := kube.Field[map[string]any](service, "spec")
	if spec["clusterIP"] == held.ClusterIP && held.ClusterIP != corev1.ClusterIPNone {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	if spec["healthCheckNodePort"] == int64(held.HealthCheckNodePort) {
		delete(spec, "healthCheckNodePort")
	}
	for _, item := range kube.Field[[]any](service, "spec", "ports") {
		port, _ := item.(map[string]any)
		if slices.ContainsFunc(held.Ports, func(p corev1.ServicePort) bool { return port["nodePort"] == int64(p.NodePort) }) {
			delete(port, "nodePort")
		}
	}
	return service
}

// takesNoMoreQuota reports whether the new object fits where the live one was.
// Only a pod takes more than its place in a count.
func takesNoMoreQuota(manifest, live *kube.Object) bool {
	return !kube.IDOf(live).Is(kube.Pods) || slices.EqualFunc(kube.PodSpec(manifest).Containers, kube.PodSpec(live).Containers, func(a, b corev1.Container) bool {
		return equality.Semantic.DeepDerivative(a.Resources, b.Resources) // the live one has defaults too
	})
}
