package workspace

import (
	"context"
	"slices"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

// LinkTenants makes each service require the one whose init applies its
// namespace. Otherwise the two would race to create it, and so to own it.
// It returns the services in their new order.
func (s Services) LinkTenants(ctx context.Context) Services {
	owned := make([][]string, len(s))
	_ = s.Each(func(service *Service) error {
		owned[slices.Index(s, service)] = service.ownedNamespaces(ctx)
		return nil
	})
	owners := map[string]*Service{}
	for i, namespaces := range owned {
		for _, namespace := range namespaces {
			owners[namespace] = s[i]
		}
	}
	for _, tenant := range s {
		// An owner that requires its tenant has chosen the order itself.
		if owner := owners[tenant.Taskserv.Namespace]; owner != nil && !tenant.External && !slices.Contains(Services{owner}.WithRequirements(), tenant) {
			tenant.Requires = tenant.Requires.with(owner)
		}
	}
	return s.WithRequirements()
}

// ownedNamespaces is empty if init does not render, which is for up to report.
func (s *Service) ownedNamespaces(ctx context.Context) (namespaces []string) {
	plan, err := s.Taskserv.Outline(ctx, bundle.Init)
	if err != nil {
		return nil
	}
	for id := range ownedAfter(bundle.NewOperation(plan, actions.Builtin())) {
		if id.Is(kube.Namespaces) {
			namespaces = append(namespaces, id.Name)
		}
	}
	return namespaces
}
