package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/netcheck"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
)

// networkCheck is the distribution's operation that prints a machine's networkFacts.
const networkCheck = "network-check"

type networkFacts struct {
	Image string `json:"image"`
	DNS   bool   `json:"dns"`
	Ports string `json:"ports"`
}

// markNetworkUnchecked has every run check the pod network until one passes, even if it has nothing to change.
func (c *Cluster) markNetworkUnchecked(plan topology.Plan) error {
	if len(plan.Stages) == 0 || !c.declaration.NetworkCheck {
		return nil
	}
	return c.store.write(func(s *state) { s.NetworkUnchecked = true })
}

// checkNetwork checks the pod network, unless nothing has changed since it last worked.
func (c *Cluster) checkNetwork(ctx context.Context) error {
	if !c.store.state.NetworkUnchecked {
		return nil
	}
	conn, err := c.apiConnection(ctx, c.liveServer())
	if err != nil {
		return err
	}
	check, err := c.prepareNetworkCheck(ctx, conn.client)
	switch {
	case err != nil:
	case len(check.Nodes) == 0:
		err = netcheck.DeletePods(ctx, conn.client, c.Name) // a killed run may have left some
	default:
		err = c.runNetworkCheck(ctx, check)
	}
	if err != nil {
		return err
	}
	return c.store.write(func(s *state) { s.NetworkUnchecked = false })
}

// prepareNetworkCheck returns a check of the machines that can take part, which may be none.
func (c *Cluster) prepareNetworkCheck(ctx context.Context, client *kube.Client) (netcheck.Check, error) {
	check := netcheck.Check{
		Cluster: c.Name, Client: client, Warn: c.warn,
		StartTimeout: cmp.Or(c.options.Timeout, engine.DefaultTimeout), Patience: c.probeTimeout(),
	}
	if !c.declaration.NetworkCheck {
		return check, nil
	}
	bounded, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	nodes, err := client.List(bounded, kube.Nodes, "", "")
	if err != nil {
		return check, err
	}
	var machines []record
	for _, object := range nodes {
		// A Node that reports no container runtime, or is not Ready, runs no pods.
		runtime := kube.Field[string](object, "status", "nodeInfo", "containerRuntimeVersion")
		if r := c.store.machine(object.GetName()); runtime != "" && node.StatusOf(object).Ready && r.usable() {
			machines = append(machines, r)
		}
	}
	facts, err := c.networkFacts(ctx, machines)
	for _, r := range machines {
		if known := facts[r.Name]; known.Image != "" {
			check.Nodes = append(check.Nodes, netcheck.Node{Name: r.Name, Address: r.Instance.Address, Image: known.Image, Host: c.hosts.Host(r.Instance.Target)})
			if r.Pool == topology.ControlPlane { // a worker's template may lack the servers' values
				check.DNS, check.Ports = known.DNS, known.Ports
			}
		}
	}
	return check, err
}

func (c *Cluster) networkFacts(ctx context.Context, machines []record) (map[string]*networkFacts, error) {
	facts := map[string]*networkFacts{}
	for _, r := range machines {
		facts[r.Name] = &networkFacts{}
	}
	return facts, forEachMachine(machines, func(r record) error {
		answer, err := c.query(ctx, r.Name, networkCheck, "stdout")
		if err == nil && answer != "" {
			err = json.Unmarshal([]byte(answer), facts[r.Name])
		}
		switch {
		case err != nil:
			return fmt.Errorf("%s of %s: %w", networkCheck, r.Name, err)
		case answer == "":
			c.warn("the pod network is not checked: %s has no `%s` operation", c.distribution.Name, networkCheck)
		case facts[r.Name].Image == "":
			c.warn("the pod network is not checked on %s: its sandbox's image is not known", r.Name)
		}
		return nil
	})
}

func (c *Cluster) runNetworkCheck(ctx context.Context, check netcheck.Check) error {
	finish := c.reportRun(ctx, c.Name, networkCheck, "pods must reach each other, and DNS")
	err := check.Run(ctx)
	finish(err)
	if err != nil {
		return fmt.Errorf("%w\nno machine is changed for this: mend it and apply again, or set `network_check = false` in %s", err, c.file)
	}
	return nil
}
