package instance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// Unprotect lifts the protection from the named claims, or else from all of the
// instance's, and forgets which Secrets their data needs. Volumes stay retained.
func (s *Session) Unprotect(ctx context.Context, names []string) ([]engine.Change, error) {
	own, err := s.Claims(ctx)
	if err != nil {
		return nil, err
	}
	holders, err := s.holders(ctx)
	if err != nil {
		return nil, err
	}
	protected := slices.Collect(maps.Keys(s.Record.Protected))
	unseen := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(protected, name) })
	var changes []engine.Change
	for _, holder := range holders {
		ref, claim := kube.Claims.Ref(s.Namespace, holder.GetName()), claimBehind(holder).Name
		if kube.IDOf(holder).Is(kube.Volumes) {
			ref = kube.Volumes.Ref("", holder.GetName())
		}
		unseen = slices.DeleteFunc(unseen, func(name string) bool { return name == claim })
		others := slices.DeleteFunc(s.secretsOf(holder), s.IsKeySecret)
		recorded := len(others) < len(s.secretsOf(holder))
		ours := recorded || s.Owns(holder) || slices.Contains(protected, claim) || named(own, kube.Claims, claim) != nil
		if chosen := slices.Contains(names, claim) || len(names) == 0 && ours; !chosen || !recorded && !IsProtected(holder) {
			continue
		}
		annotations := map[string]any{ProtectedAnnotation: nil, secretsAnnotation: nil}
		if len(others) > 0 {
			annotations[secretsAnnotation] = strings.Join(others, ",")
		}
		s.setBorrowed(holder, nil)
		if IsProtected(holder) || slices.ContainsFunc(s.secretsOf(holder), s.IsKeySecret) {
			if err := s.refuseOthersData(ctx, holder, ours); err != nil {
				return changes, err
			}
			if _, err := s.Merge(ctx, ref, metadataPatch("annotations", annotations), kube.Write{Manager: protectManager}); err != nil {
				return changes, err
			}
		}
		changes = append(changes, engine.Change{Object: ref.String(), Verb: engine.Updated, Note: "no longer protected"})
	}
	if len(unseen) > 0 {
		return changes, fmt.Errorf("the namespace %s has no claim %s", s.Namespace, strings.Join(unseen, ", "))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(slices.Values(protected)) {
		if len(names) > 0 && !slices.Contains(names, name) {
			continue
		}
		if delete(s.Record.Protected, name); !IsProtected(named(holders, kube.Claims, name)) {
			changes = append(changes, engine.Change{Object: kube.Claims.Ref(s.Namespace, name).String(), Verb: engine.Updated, Note: "no longer recorded as protected"})
		}
	}
	s.Record.StatefulSetSecrets = nil // the claims that a run has seen have their own record
	return changes, nil
}

// refuseOthersData refuses another instance's claim or volume. A StatefulSet's
// claims name no owner, so they go by the set's.
func (s *Session) refuseOthersData(ctx context.Context, holder *kube.Object, ours bool) error {
	if err := s.RefuseOthers(holder); err != nil || ours {
		return err
	}
	sets, err := s.list(ctx, listKey{kube.StatefulSets, s.Namespace, ""})
	for _, set := range sets {
		if _, _, made := ClaimOf(set, claimBehind(holder).Name); made && s.RefuseOthers(set) != nil {
			return fmt.Errorf("%s holds the data of the taskserv instance %s, not of %s", kube.IDOf(holder), s.owner(set), s)
		}
	}
	return unlessForbidden(err)
}
