package workspace

import (
	"context"
	"slices"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/chart"
	"github.com/planrun/planrun/internal/deploy/live"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kube"
)

// RenderCharts renders the services' charts for the cluster, so that a fault in
// one shows before any service is changed. Each sees the CRDs of those that it requires.
func (f *Fleet) RenderCharts(ctx context.Context, services Services) error {
	f.server = chart.NewServer(ctx, f.Deployer.Client)
	waiting := slices.DeleteFunc(services.Own(), func(service *Service) bool { return !service.Bundle.Provisional })
	if len(waiting) == 0 {
		return nil
	}
	for len(waiting) > 0 {
		round := slices.DeleteFunc(slices.Clone(waiting), func(service *Service) bool {
			return slices.ContainsFunc(service.Requires.WithRequirements(), func(required *Service) bool { return slices.Contains(waiting, required) })
		})
		if err := fanout.All(len(round), f.Parallel, func(i int) error { return round[i].fault(f.renderCharts(ctx, round[i])) }); err != nil {
			return err
		}
		waiting = slices.DeleteFunc(waiting, func(service *Service) bool { return slices.Contains(round, service) })
	}
	return services.RefuseOverlap()
}

func (f *Fleet) renderCharts(ctx context.Context, service *Service) error {
	d := f.deployerFor(service)
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	view := f.viewFor(service)
	view.Live, view.Installed = live.NewReader(d.Client, d.Mask), !d.Adopt // the likelier case, which the run then confirms
	b := service.Taskserv.BundleFor(ctx, d.Actions, view, "")
	for _, operation := range []string{bundle.Init, bundle.Update} {
		_, err := d.Select(b, operation)
		if err != nil && len(service.Requires) > 0 && service.Taskserv.LooksUp() {
			return nil // it may need an object that a required service has yet to make
		}
		if err != nil {
			return d.Mask.Error(err)
		}
	}
	service.Bundle = b
	return nil
}

func (f *Fleet) viewFor(service *Service) chart.View {
	view := chart.View{Server: f.server, Namespace: service.Taskserv.Namespace, Adopt: f.Deployer.Adopt}
	for _, required := range service.Requires.WithRequirements() {
		if required.Bundle == nil {
			continue
		}
		for manifest := range required.Bundle.Manifests(bundle.Creates) {
			if manifest.Is(kube.CRDs) {
				view.ComingAPIs = append(view.ComingAPIs, kube.APIsOf(manifest.Object)...)
			}
		}
	}
	return view
}
