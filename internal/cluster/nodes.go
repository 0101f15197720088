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

// appliedAnnotation holds a machine's [topology.Applied] on its Node, from where a lost state gets it back.
const appliedAnnotation = "planrun/applied"

// surveyTimeout is how long one API server may take to show that it works.
const surveyTimeout = 20 * time.Second

type appliedNote struct {
	Format int `json:"format"`
	topology.Applied
}

// observeNodes asks the API, if there is a cluster. rebuilt means that the state did not know every machine.
func (c *Cluster) observeNodes(ctx context.Context, s *state, rebuilt bool) error {
	if !s.Founded {
		marked, err := c.askFounders(ctx, s)
		if rebuilt = rebuilt || marked; err != nil || !rebuilt {
			return err
		}
		// Only a founded cluster ever gets a second machine, or a worker.
		s.Founded = marked || len(s.Machines) > 1 || s.Machines[0].Pool != topology.ControlPlane
	}
	if err := c.findServer(ctx, s); err != nil {
		return err
	}
	if c.server == "" {
		for _, r := range s.where(func(r *record) bool { return r.Pool == topology.ControlPlane && r.Instance.Machine != "" }) {
			r.HasNode = r.HasNode || rebuilt && s.Founded
		}
		return nil
	}
	door, err := c.door(ctx, c.server)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	nodes, err := door.client.List(ctx, kube.Nodes, "", "")
	if err != nil {
		return err
	}
	protected, err := findProtected(ctx, door.client, nodes)
	if err != nil {
		return err
	}
	return c.match(s, nodes, protected)
}

// findServer asks each server in turn, until the API answers on one. Only if
// none does is it an error that one could not be asked.
func (c *Cluster) findServer(ctx context.Context, s *state) error {
	var faults []error
	for _, r := range s.usableServers() {
		door, err := c.door(ctx, r.Name)
		switch _, ran := errors.AsType[*ssh.ExitError](err); {
		case ran: // it has no kubeconfig to give
		case ssh.IsUnreachable(err):
			r.Instance.Unreachable = true
		case err != nil:
			faults = append(faults, fmt.Errorf("%s: %w", r.Name, err))
		default:
			if s.Founded, c.silence = true, answers(ctx, door.client, r.Name); c.silence == nil {
				c.server = r.Name
				return nil
			}
		}
	}
	return cmp.Or(context.Cause(ctx), errors.Join(faults...))
}

// answers reads a Node, which takes a quorum of etcd whether or not the Node exists.
func answers(ctx context.Context, client *kube.Client, machine string) error {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	_, err := client.Get(ctx, kube.Nodes.Ref("", machine))
	return err
}

// match gives each machine what its Node says. Nodes of others are left alone.
func (c *Cluster) match(s *state, nodes []*kube.Object, protected map[string][]string) error {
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
			if err := c.needSilentHosts(name); err != nil {
				return err
			}
			orphan := record{Machine: topology.Machine{Name: name, Pool: pool, Phase: topology.Failed, Reason: "it has a Node, but its provider does not have it"}}
			// A live one is on a host that the declaration no longer lists, with its data.
			if status.Ready {
				return fmt.Errorf("the Node %s is Ready, but is on none of the provider's machines: list its host again, or delete the Node", name)
			}
			orphan.Instance.Address = status.Address
			s.Machines = append(s.Machines, orphan)
		}
		r := s.find(name)
		if status.Ready && r.Phase != topology.Deleting && c.abandoned(r) {
			return fmt.Errorf("host %s no longer leads to %s, whose Node is Ready: change it back, and list the other machine under a new name", r.Host, name)
		}
		if status.Ready { // its disks are there, whatever the provider says
			r.Protected = protected[name]
		}
		if err := r.read(object, status); err != nil {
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

func (r *record) read(object *kube.Object, status node.Status) error {
	r.HasNode, r.Ready, r.Version = true, status.Ready && r.Instance.Machine != "", status.Version
	r.Metadata = topology.Metadata(node.Managed(object))
	var note appliedNote
	if json.Unmarshal([]byte(kube.Annotation(object, appliedAnnotation)), &note) != nil {
		return nil //nolint:nilerr // a Node that never finished joining has no note
	}
	if note.Format > stateFormat {
		return fmt.Errorf("a newer planrun manages the Node %s: upgrade planrun", r.Name)
	}
	// The state has not seen it finish joining, so it may have failed here and been finished from another checkout.
	if r.Applied.Config == "" && r.Phase != topology.Running && r.Phase != topology.Deleting && r.usable() {
		r.Phase, r.Reason = topology.Provisioned, ""
	}
	note.Begun = cmp.Or(note.Begun, r.Applied.Begun)
	switch r.Applied = note.Applied; {
	case r.Applied.Begun == topology.Leaving:
		return r.Enter(topology.Deleting)
	case r.Phase == topology.Provisioned: // the note is written only once a Node has been Ready
		return r.Enter(topology.Running)
	}
	return nil
}

// note puts what is applied to a machine on its Node, if it has one.
func note(ctx context.Context, client *kube.Client, machine string, applied topology.Applied) error {
	text, _ := json.Marshal(appliedNote{Format: stateFormat, Applied: applied}) // it always encodes
	_, err := node.Edit(ctx, client, machine, func(object *kube.Object) {
		annotations := map[string]string{}
		maps.Copy(annotations, object.GetAnnotations())
		annotations[appliedAnnotation] = string(text)
		object.SetAnnotations(annotations)
	})
	return err
}
