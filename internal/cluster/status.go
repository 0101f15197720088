package cluster

import (
	"context"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/cluster/topology"
)

// A Status is a cluster's machines, and how far they are from the declaration.
type Status struct {
	Name     string          `json:"name"`
	Machines []MachineStatus `json:"machines"`
	// Busy means that a run is under way. If it is from this checkout, the machines are as it last recorded them.
	Busy bool `json:"busy"`
	// Steps counts the steps that apply would run.
	Steps int `json:"steps"`
	// Trouble is why the cluster cannot be observed, or why apply would refuse.
	Trouble string `json:"trouble,omitempty"`
}

// A MachineStatus is one machine of a [Status].
type MachineStatus struct {
	Name    string         `json:"name"`
	Pool    string         `json:"pool"`
	Host    string         `json:"host,omitempty"`
	Address string         `json:"address,omitempty"`
	Phase   topology.Phase `json:"phase"`
	Version string         `json:"version,omitempty"`
	// Added means that `planrun cluster serve` added it, and the file does not declare it.
	Added bool `json:"added,omitempty"`
	// CertificatesExpire is when the first of those that planrun renews does.
	CertificatesExpire time.Time `json:"certificates_expire,omitzero"`
	// Note is why the machine has Failed, or any other problem with it.
	Note string `json:"note,omitempty"`
}

// Status observes the cluster. It takes no lock and writes nothing.
func (c *Cluster) Status(ctx context.Context) (Status, error) {
	status := Status{Name: c.Name, Machines: []MachineStatus{}, Busy: c.store.busy()}
	if err := c.store.read(); err != nil {
		return status, err
	}
	if !status.Busy {
		plan, err := c.Plan(ctx)
		if c.server != "" {
			holder, _ := c.leaseHolder(ctx, c.server) // it has only just answered
			status.Busy = holder != ""
		}
		switch {
		case status.Busy:
		case err != nil:
			status.Trouble = c.loader.Mask.Text(err.Error())
		case plan.Partial && c.server == "":
			status.Trouble = "the API server does not answer"
		case c.store.state.NetworkUnchecked && c.declaration.NetworkCheck && len(plan.Stages)+len(plan.Unresolved) == 0:
			status.Trouble = "the pod network has not passed its check since the last change: run `planrun cluster apply`"
		default:
			status.Trouble = strings.Join(plan.Unresolved, "; ")
		}
		for _, stage := range plan.Stages {
			status.Steps += len(stage)
		}
	}
	for _, r := range c.store.state.Machines {
		m := MachineStatus{Name: r.Name, Pool: r.Pool, Host: r.Host, Address: r.Instance.PublicAddress, Phase: r.Phase, Version: r.Version, Note: r.Reason}
		m.CertificatesExpire, m.Added = r.expires, c.store.state.isAdded(&r)
		switch {
		case r.Expired && r.Reason == "":
			m.Note = "its certificates expired on " + r.expires.Format(time.DateOnly)
		case r.Phase != topology.Running:
		case r.Applied.InProgress != "":
			m.Note = "being updated"
		case r.Instance.Unreachable:
			m.Note = "no answer over SSH"
		case c.server != "" && !r.Ready:
			m.Note = "not Ready"
		case r.Expiring:
			m.Note = "its certificates expire on " + r.expires.Format(time.DateOnly)
		}
		status.Machines = append(status.Machines, m)
	}
	return status, context.Cause(ctx)
}
