package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/kube"
)

// CheckExternal checks that an instance which someone else deploys is installed and ready. It writes
// nothing. If another tool deploys it, there is no record, and its workloads stand for it.
func (d Deployer) CheckExternal(ctx context.Context, instance bundle.Instance, workloads func() []kube.ID) (Result, error) {
	return newReporter(d, instance, Up).narrate(ctx, d.Client.Target, func(ctx context.Context) error {
		status, err := d.Status(ctx, instance)
		if err == nil && status.LastRun == nil {
			err = d.bounded(ctx, func(ctx context.Context) error { return d.examineWorkloads(ctx, status, workloads()) })
		}
		if d.Client.Excuses(err) {
			return skipped{reason: "external, and not checked: this user may not read it"}
		}
		if err != nil {
			return err
		}
		if !status.Installed {
			return fmt.Errorf("it is external, and %s is not installed; whoever deploys it has to do so first", instance)
		}
		var faults []string
		for _, object := range status.Objects {
			if !object.Ready && !object.Leftover {
				faults = append(faults, object.Object+": "+object.Reason)
			}
		}
		if len(faults) > 0 {
			return fmt.Errorf("it is external, and %s is not ready:\n%s", instance, strings.Join(faults, "\n"))
		}
		return skipped{reason: "external, and ready"}
	})
}

// examineWorkloads fills in the status of an instance that has no record.
func (d Deployer) examineWorkloads(ctx context.Context, status *Status, workloads []kube.ID) error {
	slices.SortFunc(workloads, kube.ID.Compare)
	for _, id := range workloads {
		resource, err := d.Client.Resource(ctx, id.GroupKind().WithVersion(""))
		if err != nil {
			return err
		}
		ref := resource.Ref(id.Namespace, id.Name)
		live, err := d.Client.Get(ctx, ref)
		if err != nil {
			return err
		}
		readiness := health.Diagnose(ctx, d.Client, ref, live)
		status.Installed = status.Installed || live != nil
		status.Objects = append(status.Objects, ObjectStatus{Object: ref.String(), Ready: readiness.Ready, Reason: readiness.Reason})
	}
	return nil
}
