package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/planrun/planrun/internal/cluster/topology"
)

// The limits on what is added to one cluster.
const (
	maxAddedPools    = 32
	maxAddedMachines = 1000
	maxServers       = 9
	maxReceipts      = 1000
)

// A Request asks for machines beyond those of the file.
type Request struct {
	// Key, if set, makes a repetition of the request add nothing.
	Key                   string
	ControlPlane, Workers []Set
}

// A Set is a number of like machines. Its other fields may be empty.
type Set struct {
	Count int
	// Connection must be the cluster's, if its provider has connections.
	Connection string
	// Spec names one of the class's worker templates, or else is a cloud's instance type.
	Spec string
	// DiskSize is in GB.
	DiskSize int
}

// A Refusal is the error of a change that was not begun.
type Refusal struct {
	Cause RefusalCause
	Err   error
}

// A RefusalCause is the kind of a [Refusal].
type RefusalCause int

// The causes.
const (
	// Invalid means that the request is wrong for this cluster.
	Invalid RefusalCause = iota
	// NoSuchMachine means that it names a machine that the cluster lacks.
	NoSuchMachine
	// KeyReused means that its key came with another request before.
	KeyReused
	// Busy means that another run is changing the cluster.
	Busy
	// Blocked means that the cluster must change first, as when it has no free host.
	Blocked
)

func (r *Refusal) Error() string { return r.Err.Error() }

func (r *Refusal) Unwrap() error { return r.Err }

func refuse(cause RefusalCause, format string, args ...any) error {
	return &Refusal{Cause: cause, Err: fmt.Errorf(format, args...)}
}

func (r Request) receipt() receipt {
	return receipt{Key: digest(r.Key), Request: digest(r.ControlPlane, r.Workers)}
}

// granted reports whether the request has been made before.
func (a additions) granted(request Request) (bool, error) {
	want := request.receipt()
	i := slices.IndexFunc(a.Receipts, func(r receipt) bool { return r.Key == want.Key })
	if i >= 0 && a.Receipts[i].Request != want.Request {
		return false, refuse(KeyReused, "the key has been used for another request")
	}
	return i >= 0, nil
}

// grant returns the additions as they are once the request has begun.
func (c *Cluster) grant(request Request, s *state) (additions, error) {
	next, growth := s.Added.clone(), growth{Growth: topology.Growth{After: s.Serial, Counts: map[string]int{}}}
	for _, set := range request.ControlPlane {
		if err := c.declaration.checkServerSet(set); err != nil {
			return next, err
		}
		growth.Counts[topology.ControlPlane] += set.Count
	}
	for _, set := range request.Workers {
		shape, err := c.declaration.shapeOf(set)
		if err != nil {
			return next, err
		}
		growth.Counts[c.poolFor(shape, next, s)] += set.Count
	}
	for name, count := range growth.Counts {
		next.resize(name, count)
	}
	next.Growth = &growth
	if request.Key != "" {
		receipt := request.receipt()
		growth.Key = receipt.Key
		next.Receipts = append(next.Receipts[max(len(next.Receipts)+1-maxReceipts, 0):], receipt)
	}
	return next, next.checkSize(s)
}

func (a additions) checkSize(s *state) error {
	machines, more := 0, a.Growth.Counts[topology.ControlPlane]
	for _, pool := range a.Pools {
		machines += pool.Replicas
	}
	servers := more + len(s.where(func(r *record) bool { return r.Pool == topology.ControlPlane }))
	switch {
	case more > 0 && (servers%2 == 0 || servers > maxServers):
		return refuse(Invalid, "the control plane would have %d machines, and needs an odd number up to %d, since etcd needs a majority", servers, maxServers)
	case more > 0 && a.Pools[topology.ControlPlane].Replicas%2 != 0:
		return refuse(Blocked, "the control plane lacks a machine, or has one too many: run `planrun cluster apply`")
	case len(a.Pools) > maxAddedPools || machines > maxAddedMachines:
		return refuse(Blocked, "at most %d machines, of %d kinds, can be added to a cluster: declare more in its file", maxAddedMachines, maxAddedPools)
	}
	return nil
}

// poolFor returns the added pool whose machines have the shape, and makes one if there is none.
func (c *Cluster) poolFor(shape addedShape, a additions, s *state) string {
	for name, pool := range a.Pools {
		if _, declared := c.declaration.Pools[name]; pool.addedShape == shape && !declared {
			return name
		}
	}
	for n := 1; ; n++ {
		name := "added-" + strconv.Itoa(n)
		_, added := a.Pools[name]
		_, declared := c.declaration.Pools[name]
		if !added && !declared && !slices.ContainsFunc(s.Machines, func(r record) bool { return r.Pool == name }) {
			a.Pools[name] = addedPool{addedShape: shape}
			return name
		}
	}
}

// shapeOf reads a set of workers. Static hosts are what they are, so for them it only picks a template.
func (d *declaration) shapeOf(set Set) (addedShape, error) {
	shape := addedShape{Template: defaultTemplate, Spec: set.Spec, DiskSize: set.DiskSize}
	if _, named := d.Class.Workers[set.Spec]; named || set.Spec == defaultTemplate {
		shape.Template, shape.Spec = set.Spec, ""
	}
	if d.static() {
		return addedShape{Template: shape.Template}, nil
	}
	return shape, d.checkConnection(set)
}

func (d *declaration) checkServerSet(set Set) error {
	if d.static() {
		return nil
	}
	have := d.Class.ControlPlane.Machine
	if set.Spec != defaultTemplate && cmp.Or(set.Spec, have.Spec) != have.Spec || cmp.Or(set.DiskSize, have.DiskSize) != have.DiskSize {
		return refuse(Invalid, "control-plane machines are all alike: ask for the spec %q and the default disk", have.Spec)
	}
	return d.checkConnection(set)
}

func (d *declaration) checkConnection(set Set) error {
	if have := d.Class.Infrastructure.Connection; have != "" && cmp.Or(set.Connection, have) != have {
		return refuse(Invalid, "the cluster's machines share one network, on the connection %q, so none can be on %q", have, set.Connection)
	}
	return nil
}
