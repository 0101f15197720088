package instance

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/internal/kube"
)

// Claims returns the instance's claims: those that it made, those that its
// StatefulSets made, and those that it protected.
func (s *Session) Claims(ctx context.Context) ([]*kube.Object, error) {
	s.mu.Lock()
	names := slices.Collect(maps.Keys(s.Record.Protected))
	for id := range s.inventory {
		if id.Is(kube.Claims) && id.Namespace == s.Namespace {
			names = append(names, id.Name)
		}
	}
	s.mu.Unlock()
	if len(names) == 0 && !s.declaresClaims() {
		return nil, nil
	}
	claims, err := s.claimsIn(ctx, s.Namespace)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return slices.DeleteFunc(slices.Clone(claims), func(claim *kube.Object) bool {
		return claim.GetDeletionTimestamp() != nil || !slices.Contains(names, claim.GetName()) && !s.isOfASet(claim.GetName())
	}), err
}

// declaresClaims reports whether a plan creates a claim, or a StatefulSet that does.
func (s *Session) declaresClaims() bool { return len(s.outline.claimMakers) > 0 }

func (s *Session) declaresClaim(name string) bool {
	return s.outline.declared[kube.Claims.Ref(s.Namespace, name).ID] || s.isOfASet(name)
}

func (s *Session) isOfASet(claim string) bool {
	return slices.ContainsFunc(s.outline.claimMakers, func(set *kube.Object) bool {
		_, _, made := ClaimOf(set, claim)
		return made
	})
}

// holders lists the namespace's claims and the volumes that have held one, as
// far as the user may see them.
func (s *Session) holders(ctx context.Context) ([]*kube.Object, error) {
	var claims []*kube.Object
	var claimsErr error
	var listing sync.WaitGroup
	listing.Go(func() { claims, claimsErr = s.claimsIn(ctx, s.Namespace) })
	volumes, volumesErr := s.list(ctx, listKey{kube.Volumes, "", volumeLabel + "=" + s.Namespace})
	listing.Wait()
	return slices.Concat(claims, volumes), errors.Join(unlessForbidden(claimsErr), unlessForbidden(volumesErr))
}

func unlessForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// tieClaims records the instance's Secrets on its claims before a pod can write
// to one, so that a run which is killed later leaves no data without that record.
func (s *Session) tieClaims(ctx context.Context) error {
	s.tying.Lock()
	defer s.tying.Unlock()
	secrets, _, err := s.secrets(ctx)
	if err != nil || len(secrets) == 0 {
		return err
	}
	if err := s.tieSets(ctx, secrets); err != nil {
		return err
	}
	claims, err := s.Claims(ctx)
	for _, claim := range claims {
		if annotations := s.secretsRecord(claim, secrets); len(annotations) > 0 && err == nil {
			_, err = s.Merge(ctx, kube.Claims.Ref(s.Namespace, claim.GetName()), metadataPatch("annotations", annotations), kube.Write{Manager: kube.Manager + "-secrets"})
		}
	}
	return unlessForbidden(err)
}

func (s *Session) tieSets(ctx context.Context, secrets []string) error {
	if !slices.ContainsFunc(s.outline.claimMakers, func(maker *kube.Object) bool { return kube.IDOf(maker).Is(kube.StatefulSets) }) {
		return nil
	}
	s.remember(&s.Record.StatefulSetSecrets, secrets...)
	if err := s.intend(ctx); err != nil {
		return err
	}
	return s.save(ctx)
}

// settleVolumes finishes, at the end of any run, what could not be done when a
// claim was made: it had no volume then, or the Secrets came later.
func (s *Session) settleVolumes(ctx context.Context) error {
	if err := s.noteBorrowed(ctx); err != nil {
		return err
	}
	claims, err := s.Claims(ctx)
	for _, claim := range claims {
		s.noteProtected(claim, false)
		if _, err := s.secure(ctx, claim, false); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return err
		}
	}
	if err == nil && s.Removes() && len(claims) == 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.Record.StatefulSetSecrets = nil
	}
	return err
}

// noteBorrowed records the Secrets of the claims that the plan found in place
// and left untouched. They cannot carry that record themselves.
func (s *Session) noteBorrowed(ctx context.Context) error {
	for id, steps := range s.outline.uses {
		if !id.Is(kube.Claims) || !slices.ContainsFunc(steps, Creates) || s.entry(id).UID != "" {
			continue
		}
		claim, err := s.LiveOne(ctx, kube.Claims.Ref(id.Namespace, id.Name))
		if err != nil {
			return err
		}
		secrets, _, err := s.secrets(ctx)
		if err != nil {
			return err
		}
		if claim != nil && len(secrets) > 0 {
			s.setBorrowed(claim, union(s.secretsOf(claim), secrets))
		}
	}
	return nil
}

// setBorrowed forgets the claim if secrets is nil.
func (s *Session) setBorrowed(claim *kube.Object, secrets []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Record.ForeignClaimSecrets == nil {
		s.Record.ForeignClaimSecrets = map[string][]string{}
	}
	if s.Record.ForeignClaimSecrets[string(claim.GetUID())] = secrets; secrets == nil {
		delete(s.Record.ForeignClaimSecrets, string(claim.GetUID()))
	}
}
