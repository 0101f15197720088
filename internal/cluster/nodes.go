package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
	"github.com/planrun/planrun/internal/ssh"
)

// appliedAnnotation holds a machine's [topology.Applied] on its Node, so that a lost
// state can be rebuilt.
const appliedAnnotation = "planrun/applied"

// apiTimeout bounds each probe of an API server.
const apiTimeout = 20 * time.Second

type appliedValue struct {
	Format int `json:"format"`
	topology.Applied
	// Added is set if the machine's pool has added machines.
	Added *addedShape `json:"added,omitempty"`
}

// observeNodes reads the Nodes, if there is a cluster. stateIncomplete means that the
// provider has machines that the state file lacked.
func (c *Cluster) observeNodes(ctx context.Context, s *state, stateIncomplete bool) error {
	if !s.Initialized {
		initialized, err := c.findInitializedServer(ctx, s)
		stateIncomplete = stateIncomplete || initialized
		if err != nil || !stateIncomplete {
			return err
		}
		// Only an initialized cluster gets a second machine, or a worker.
		s.Initialized = initialized || len(s.Machines) > 1 || s.Machines[0].Pool != topology.ControlPlane
	}
	if err := c.findServer(ctx, s); err != nil {
		return err
	}
	if c.server == "" {
		for _, r := range s.where(func(r *record) bool { return r.Pool == topology.ControlPlane && r.Instance.Machine != "" }) {
			r.HasNode = r.HasNode || stateIncomplete && s.Initialized
		}
		return nil
	}
	conn, err := c.apiConnection(ctx, c.server)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	nodes, err := conn.client.List(ctx, kube.Nodes, "", "")
	if err != nil {
		return err
	}
	protected, err := findProtected(ctx, conn.client, nodes)
	if err != nil {
		return err
	}
	if err := c.matchNodes(s, nodes, protected); err != nil {
		return err
	}
	return c.readAdditions(ctx, conn.client, s)
}

// findServer looks for a server whose API is reachable. Errors from individual servers
// are returned only if there is none.
func (c *Cluster) findServer(ctx context.Context, s *state) error {
	var errs []error
	for _, r := range s.usableServers() {
		conn, err := c.apiConnection(ctx, r.Name)
		switch _, exited := errors.AsType[*ssh.ExitError](err); {
		case exited: // it has no kubeconfig to give
		case ssh.IsUnreachable(err):
			r.Instance.Unreachable = true
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %w", r.Name, err))
		default:
			s.Initialized, c.apiErr = true, pingAPI(ctx, conn.client, r.Name)
			if c.apiErr == nil {
				c.server = r.Name
				return nil
			}
		}
	}
	return cmp.Or(context.Cause(ctx), errors.Join(errs...))
}

func (c *Cluster) noClusterError() error {
	return refuse(Blocked, "there is no cluster %s yet: run `planrun cluster apply`", c.Name)
}

func (c *Cluster) apiDownError() error {
	return errors.Join(fmt.Errorf("the API server of %s does not answer: run `planrun cluster apply`", c.Name), c.apiErr)
}

// pingAPI reads a Node, which takes a quorum of etcd whether or not the Node exists.
func pingAPI(ctx context.Context, client *kube.Client, machine string) error {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	_, err := client.Get(ctx, kube.Nodes.Ref("", machine))
	return err
}

// matchNodes updates each machine from its Node. It ignores Nodes that planrun does not manage.
func (c *Cluster) matchNodes(s *state, nodes []*kube.Object, protected map[string][]string) error {
	for i := range s.Machines {
		r := &s.Machines[i]
		// A server whose Node was deleted is still a member of etcd.
		r.HasNode, r.Protected = r.Phase == topology.Running, nil
		if r.Instance.Machine != "" { // otherwise the data is gone already
			r.Protected = protected[r.Name]
		}
	}
	for _, object := range nodes {
		status := node.StatusOf(object)
		name, ours := strings.CutPrefix(status.ProviderID, providerID(c.Name, ""))
		pool, _, named := topology.ParseName(c.Name, name)
		if !ours || !named || name != object.GetName() {
			continue
		}
		if s.find(name) == nil {
			if err := c.unreachableHostsError(name); err != nil {
				return err
			}
			orphan := record{Machine: topology.Machine{Name: name, Pool: pool, Phase: topology.Failed, Reason: "it has a Node, but its provider does not have it"}}
			// A Ready Node runs on a host that is no longer declared, and may hold data.
			if status.Ready {
				return fmt.Errorf("the Node %s is Ready, but is on none of the provider's machines: list its host again, or delete the Node", name)
			}
			orphan.Instance.Address = status.Address
			s.Machines = append(s.Machines, orphan)
		}
		r := s.find(name)
		if status.Ready && r.Phase != topology.Deleting && c.hostReplaced(r) {
			return fmt.Errorf("host %s no longer leads to %s, whose Node is Ready: change it back, and list the other machine under a new name", r.Host, name)
		}
		if status.Ready { // its disks are there, whatever the provider says
			r.Protected = protected[name]
		}
		if err := r.readNode(object, status); err != nil {
			return err
		}
	}
	for i := range s.Machines {
		if r := &s.Machines[i]; r.Phase == topology.Running {
			r.Protected = slices.Concat(r.Protected, protected[anyNode])
		}
	}
	return nil
}

func (r *record) readNode(object *kube.Object, status node.Status) error {
	r.HasNode, r.Ready, r.Version = true, status.Ready && r.Instance.Machine != "", status.Version
	r.Metadata = topology.Metadata(node.Managed(object))
	r.node = NodeFacts{Created: object.GetCreationTimestamp().Time, Labels: object.GetLabels()}
	var value appliedValue
	if json.Unmarshal([]byte(kube.Annotation(object, appliedAnnotation)), &value) != nil {
		return nil //nolint:nilerr // a Node that never finished joining has no annotation
	}
	if value.Format > stateFormat {
		return fmt.Errorf("a newer planrun manages the Node %s: upgrade planrun", r.Name)
	}
	// The state has not seen it finish joining, so it may have failed here and been finished from another checkout.
	if r.Applied.Config == "" && r.Phase != topology.Running && r.Phase != topology.Deleting && r.usable() {
		r.Phase, r.Reason = topology.Provisioned, ""
	}
	value.InProgress = cmp.Or(value.InProgress, r.Applied.InProgress)
	r.Applied, r.shape = value.Applied, value.Added
	switch {
	case r.Applied.InProgress == topology.Leaving:
		return r.Enter(topology.Deleting)
	case r.Phase == topology.Provisioned: // the annotation is written only once a Node has been Ready
		return r.Enter(topology.Running)
	}
	return nil
}

// annotateApplied sets appliedAnnotation on the machine's Node, if it has one.
func annotateApplied(ctx context.Context, client *kube.Client, machine string, applied topology.Applied, pool addedPool) error {
	value := appliedValue{Format: 1, Applied: applied}
	if pool.Replicas > 0 {
		value.Format, value.Added = additionsFormat, &pool.addedShape
	}
	_, err := node.Edit(ctx, client, machine, value.annotate)
	return err
}

func (value appliedValue) annotate(object *kube.Object) {
	text, _ := json.Marshal(value) // it always encodes
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	annotations[appliedAnnotation] = string(text)
	object.SetAnnotations(annotations)
}
