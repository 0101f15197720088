// Package topology plans how a cluster's machines must change. [Reconcile] is a
// pure function from what is declared and what is observed to steps: it reads
// nothing, and knows no provider and no distribution.
package topology

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// ControlPlane is the name of the control plane's pool.
const ControlPlane = "control-plane"

// Declared is a cluster's desired state. Templates appear as digests.
type Declared struct {
	Name, Version string
	// Infrastructure is the digest of the shared cloud resources, or empty if there are none.
	Infrastructure string
	// Static means that machines are hosts from a list, and none can be made.
	Static bool
	// StableEndpoint means that machines reach the API at an address that outlives any server.
	StableEndpoint bool
	// DestroyVolumes allows removing a machine that holds a protected volume.
	DestroyVolumes bool

	ControlPlane Pool
	Pools        []Pool
}

// A Pool is a group of identically configured machines.
type Pool struct {
	Name                               string
	Replicas, MaxSurge, MaxUnavailable int
	// Hosts lists the static hosts that the pool may use, in order of preference.
	Hosts []string
	// A change of Template replaces the machines. A change of Bootstrap replaces them if
	// there is spare capacity, and is otherwise made in place. A change of Config is made
	// in place.
	Template, Bootstrap, Config string
	Metadata                    Metadata
}

// Metadata is what planrun keeps on a pool's Nodes.
type Metadata struct {
	Labels      map[string]string
	Annotations map[string]string
	// Taints are sorted, each as KEY=VALUE:EFFECT.
	Taints []string
}

func (m Metadata) equal(other Metadata) bool {
	return maps.Equal(m.Labels, other.Labels) && maps.Equal(m.Annotations, other.Annotations) && slices.Equal(m.Taints, other.Taints)
}

// machineName never reuses a name, so a new machine inherits no Node, etcd member or
// node password from an old one.
func machineName(cluster, pool string, serial int) string {
	return fmt.Sprintf("%s-%s-%d", cluster, pool, serial)
}

// ParseName returns the pool and serial number in the name of one of a cluster's machines.
func ParseName(cluster, name string) (pool string, serial int, ok bool) {
	rest, ok := strings.CutPrefix(name, cluster+"-")
	dash := strings.LastIndex(rest, "-")
	if !ok || dash < 1 {
		return "", 0, false
	}
	serial, err := strconv.Atoi(rest[dash+1:])
	return rest[:dash], serial, err == nil
}
