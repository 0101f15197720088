package cluster

import (
	"context"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/ssh"
)

// A procedure builds a plan for the engine from built-in actions, the distribution's
// operations and Go functions.
type procedure struct {
	cluster *Cluster
	plan    engine.Plan
	actions engine.Actions
	// peer is the machine through whose API server it acts on Nodes.
	peer string
}

func (c *Cluster) newProcedure(name, operation string) *procedure {
	return &procedure{cluster: c, plan: engine.Plan{Name: name, Operation: operation, Dir: c.dir}, actions: c.actions()}
}

func (p *procedure) add(action string, params map[string]any) *engine.Step {
	p.plan.Steps = append(p.plan.Steps, engine.Step{Action: action, Params: params})
	return &p.plan.Steps[len(p.plan.Steps)-1]
}

func (p *procedure) operations(ctx context.Context, m machineParams, names ...string) error {
	steps, err := p.cluster.operations(ctx, m, names...)
	p.plan.Steps = append(p.plan.Steps, steps...)
	return err
}

func (p *procedure) addFunc(name string, do actionFunc) *engine.Step {
	p.actions[name] = do
	return p.add(name, nil)
}

// onCluster adds work that needs the API.
func (p *procedure) onCluster(name string, do func(context.Context, *kube.Client) error) {
	p.addFunc(name, func(ctx context.Context, _ *engine.Call) error {
		client, err := p.Cluster(ctx)
		if err != nil {
			return err
		}
		return do(ctx, client)
	})
}

// A procedure is its own plan's target: its actions find the hosts and the API through it.

func (p *procedure) String() string { return p.plan.Name }

func (p *procedure) Hosts() *ssh.Pool { return p.cluster.hosts }

func (p *procedure) Cluster(ctx context.Context) (*kube.Client, error) {
	return p.cluster.client(ctx, p.peer)
}

func (p *procedure) run(ctx context.Context, report func(engine.Event)) error {
	engine.NumberSteps(p.plan.Steps)
	return engine.Runner{Actions: p.actions, Timeout: p.cluster.options.Timeout, Report: report, Target: p}.Run(ctx, &p.plan)
}

// An actionFunc adapts a function to [engine.Action].
type actionFunc func(context.Context, *engine.Call) error

func (actionFunc) Check(*engine.Step) error { return nil }

func (do actionFunc) Run(ctx context.Context, call *engine.Call) (engine.Result, error) {
	return engine.Result{}, do(ctx, call)
}

// query runs an operation that changes nothing, and returns an output of its step
// whose id is the operation's name. That is empty if there is no such operation.
func (c *Cluster) query(ctx context.Context, machine, operation, output string) (answer string, err error) {
	p := c.newProcedure(machine, operation)
	if err := p.operations(ctx, c.machineParams(machine), operation); err != nil || len(p.plan.Steps) == 0 {
		return "", err
	}
	p.addFunc("read-"+operation, func(_ context.Context, call *engine.Call) error {
		answer, _ = call.Params[output].(string)
		return nil
	}).Params = map[string]any{output: engine.OutputRef{Step: operation, Key: output}}
	err = p.run(ctx, nil)
	return answer, err
}
