package instance

import (
	"cmp"
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

const (
	// ProtectedAnnotation is "true" on a claim that planrun must never delete, and on its volume.
	ProtectedAnnotation = "planrun/protected"
	// secretsAnnotation lists, on a claim or volume, the Secrets that its data
	// was written with. volumeLabel is their namespace, on a volume.
	secretsAnnotation = "planrun/secrets"
	volumeLabel       = "planrun/namespace"
	protectManager    = kube.Manager + "-protect"
)

// IsProtected reports whether a claim or volume, which may be nil, is protected.
func IsProtected(claim *kube.Object) bool {
	return kube.Annotation(claim, ProtectedAnnotation) == "true"
}

// secretsOf names the Secrets that the data of a claim or volume was written with.
func (s *Session) secretsOf(holder *kube.Object) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	secrets := union(listIn(holder, secretsAnnotation), s.Record.ForeignClaimSecrets[string(holder.GetUID())])
	if s.isOfASet(holder.GetName()) {
		return union(secrets, s.Record.StatefulSetSecrets)
	}
	return secrets
}

// Protect marks a claim as protected, and has its volume retained.
func (s *Session) Protect(ctx context.Context, claim *kube.Object) ([]engine.Change, error) {
	if err := s.RefuseOthers(claim); err != nil {
		return nil, err
	}
	// The claim may have been bound since it was read.
	if s.real && kube.Field[string](claim, "spec", "volumeName") == "" {
		if fresh, err := s.Refresh(ctx, kube.Claims.Ref(s.Namespace, claim.GetName())); err == nil && fresh != nil {
			claim = fresh
		}
	}
	s.noteProtected(claim, true)
	return s.secure(ctx, claim, true)
}

// noteProtected keeps a protected claim's volume in the record, and enters the claim
// if it is new. A preview leaves the volume as recorded, to tell a loss by.
func (s *Session) noteProtected(claim *kube.Object, enter bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Record.Protected == nil {
		s.Record.Protected = map[string]string{}
	}
	volume, known := s.Record.Protected[claim.GetName()]
	if !known && enter || known && s.real && (enter || volume == "") {
		s.Record.Protected[claim.GetName()] = cmp.Or(kube.Field[string](claim, "spec", "volumeName"), volume)
	}
}

// secure records the instance's Secrets on a claim. If it is or is to be
// protected, it does the same on its volume, and has that retained.
func (s *Session) secure(ctx context.Context, claim *kube.Object, protect bool) ([]engine.Change, error) {
	secrets, _, err := s.secrets(ctx)
	if err != nil {
		return nil, err
	}
	ref := kube.Claims.Ref(claim.GetNamespace(), claim.GetName())
	change := engine.Change{Object: ref.String(), Verb: engine.Unchanged}
	annotations := s.secretsRecord(claim, secrets)
	if protect && !IsProtected(claim) {
		annotations[ProtectedAnnotation], change.Note = "true", "protected"
	}
	if len(annotations) > 0 {
		change.Verb = engine.Updated
		if claim, err = s.Merge(ctx, ref, metadataPatch("annotations", annotations), kube.Write{Manager: protectManager}); err != nil {
			return nil, err
		}
	}
	if !IsProtected(claim) {
		return []engine.Change{change}, nil
	}
	retained, err := s.retain(ctx, claim, secrets)
	if apierrors.IsForbidden(err) {
		s.Warn(ctx, "%s is protected, but its volume may not be set to Retain by this user; a later run with the right will do it", ref.ID)
		return []engine.Change{change}, nil
	}
	return append([]engine.Change{change}, retained...), err
}

func (s *Session) retain(ctx context.Context, claim *kube.Object, secrets []string) ([]engine.Change, error) {
	ref, volume, err := s.VolumeOf(ctx, claim)
	if err != nil {
		return nil, err
	}
	if volume == nil {
		s.Warn(ctx, "%s is protected, but has no volume yet; a later run will set its volume to Retain", kube.IDOf(claim))
		return nil, nil
	}
	annotations := s.secretsRecord(volume, secrets)
	if IsRetained(volume) && IsProtected(volume) && len(annotations) == 0 {
		return []engine.Change{{Object: ref.String(), Verb: engine.Unchanged}}, nil
	}
	annotations[ProtectedAnnotation] = "true"
	_, err = s.Merge(ctx, ref, map[string]any{
		"metadata": map[string]any{"annotations": annotations, "labels": map[string]any{volumeLabel: s.Namespace}},
		"spec":     map[string]any{"persistentVolumeReclaimPolicy": "Retain"},
	}, kube.Write{Manager: protectManager})
	return []engine.Change{{Object: ref.String(), Verb: engine.Updated, Note: "retained"}}, err
}

// VolumeOf returns the volume that a claim is bound to, or nil.
func (s *Session) VolumeOf(ctx context.Context, claim *kube.Object) (kube.Ref, *kube.Object, error) {
	ref := kube.Volumes.Ref("", kube.Field[string](claim, "spec", "volumeName"))
	if ref.Name == "" {
		return ref, nil, nil
	}
	volume, err := s.LiveOne(ctx, ref)
	return ref, volume, err
}

// claimOn returns the claim that a volume is bound to, or nil.
func (s *Session) claimOn(ctx context.Context, volume *kube.Object) (*kube.Object, error) {
	bound := claimBehind(volume)
	if bound.Name == "" {
		return nil, nil
	}
	return s.Refresh(ctx, kube.Claims.Ref(bound.Namespace, bound.Name))
}

// claimBehind names a claim itself, and for a volume the one that it is or was bound to.
func claimBehind(holder *kube.Object) kube.ID {
	if id := kube.IDOf(holder); id.Is(kube.Claims) {
		return id
	}
	return kube.Claims.Ref(kube.Field[string](holder, "spec", "claimRef", "namespace"), kube.Field[string](holder, "spec", "claimRef", "name")).ID
}

// keepRetained overrules the reclaim policy in a volume's manifest while its claim is protected.
func (s *Session) keepRetained(ctx context.Context, manifest, live *kube.Object) (*kube.Object, error) {
	if !IsRetained(live) || IsRetained(manifest) {
		return manifest, nil
	}
	claim, err := s.claimOn(ctx, live)
	if IsProtected(claim) {
		manifest = edited(manifest, "spec", "persistentVolumeReclaimPolicy", "Retain")
	}
	return manifest, err
}

// IsRetained reports whether a volume outlives its claim.
func IsRetained(volume *kube.Object) bool {
	return kube.Field[string](volume, "spec", "persistentVolumeReclaimPolicy") == "Retain"
}

// secretsRecord returns the annotations that a claim or volume lacks.
func (s *Session) secretsRecord(holder *kube.Object, secrets []string) map[string]any {
	all := strings.Join(union(s.secretsOf(holder), secrets), ",")
	if s.Removes() || s.Plan.Operation == UnprotectOperation || all == kube.Annotation(holder, secretsAnnotation) {
		return map[string]any{}
	}
	return map[string]any{secretsAnnotation: all}
}

func metadataPatch(field string, entries map[string]any) map[string]any {
	return map[string]any{"metadata": map[string]any{field: entries}}
}
