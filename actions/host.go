package actions

import (
	"context"
	"errors"
	"fmt"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/ssh"
)

// onHost is the params that every host action has.
type onHost struct {
	Host string `json:"host"`
	Sudo *bool  `json:"sudo"`
}

func (p onHost) common() onHost { return p }

// A hostAction is an action over SSH, with params of type P.
type hostAction[P interface{ common() onHost }] struct {
	mayHaveFile bool
	outputs     []string
	// check, if set, finds the faults that P's type cannot.
	check func(step *engine.Step, params P) error
	do    func(ctx context.Context, host remote, call *engine.Call, params P) (engine.Result, error)
	// describe names what the step changes, if it changes anything.
	describe func(step *engine.Step, params P) (what string)
	// preview, if set, says what the step would do to the host as it is now.
	preview func(ctx context.Context, host remote, call *engine.Call, params P) (engine.Verb, error)
	// inputs, if set, names the local files that the step reads.
	inputs func(plan *engine.Plan, params P) []string
	// awaitsHost marks the action after which a host that was down can be used.
	awaitsHost bool
}

// A hostTarget is the target of a plan that acts on hosts.
type hostTarget interface{ Hosts() *ssh.Pool }

// A remote is a host, as a step's params say to use it.
type remote struct {
	*ssh.Host
	name   string
	asUser bool
}

func (r remote) run(ctx context.Context, command ssh.Command) (string, error) {
	command.AsUser = r.asUser
	return r.Run(ctx, command)
}

// changed reports what became of something on the host.
func (r remote) changed(call *engine.Call, what string, verb engine.Verb) engine.Result {
	return reported(call, engine.Change{Object: r.name + ":" + what, Verb: verb})
}

func reported(call *engine.Call, change engine.Change) engine.Result {
	call.Changed(change)
	return engine.Result{Summary: change.String()}
}

func (a hostAction[P]) Check(step *engine.Step) error {
	params, err := decodeParams[P](step.Params)
	switch {
	case err != nil:
		return err
	case params.common().Host == "":
		return errors.New("it needs params.host")
	case step.File != nil && !a.mayHaveFile:
		return errors.New("it takes no `file`")
	}
	if name, known := step.Params["host"].(string); known {
		if _, err := ssh.ParseTarget(name); err != nil {
			return fmt.Errorf("params.host: %w", err)
		}
	}
	if a.check == nil {
		return nil
	}
	return a.check(step, params)
}

func (a hostAction[P]) Outputs(*engine.Step) []string { return a.outputs }

func (a hostAction[P]) Effects(plan *engine.Plan, step *engine.Step) engine.Effects {
	effects := engine.Effects{OnHost: true, Opaque: true}
	if params, err := decodeParams[P](step.Params); err == nil && a.inputs != nil {
		effects.Inputs = a.inputs(plan, params)
	}
	return effects
}

// Preview makes sure that the host can be used, and looks at it if the action can.
func (a hostAction[P]) Preview(ctx context.Context, call *engine.Call) ([]engine.Change, error) {
	first, mayBeDown := firstOnHost(call.Plan, call.Step)
	if p, onCluster := call.Target.(*pass.Pass); onCluster && p.Client.IsReadOnly() {
		first, mayBeDown = nil, true // it has no key to log in with
	}
	if first == call.Step {
		if err := a.with(call, func(host remote, _ P) error { return host.check(ctx) }); err != nil {
			return nil, err
		}
	}
	params, err := decodeParams[P](call.Params)
	if err != nil || a.describe == nil {
		return nil, err
	}
	change := engine.Unchecked(params.common().Host+":"+a.describe(call.Step, params), engine.Ran, "only running it shows what it does")
	if a.preview != nil && !mayBeDown && !call.Step.ReadsOutput() {
		// An earlier step may yet create the file that this one reads, so a fault leaves it unchecked.
		_ = a.with(call, func(host remote, params P) error {
			verb, err := a.preview(ctx, host, call, params)
			if err == nil {
				change = engine.Change{Object: change.Object, Verb: verb}
			}
			return err
		})
	}
	return []engine.Change{change}, nil
}

// firstOnHost returns the first step to use a step's host in the same way, unless
// the host is not known yet, or the plan expects that it may be down.
func firstOnHost(plan *engine.Plan, step *engine.Step) (first *engine.Step, mayBeDown bool) {
	if _, known := step.Params["host"].(string); !known {
		return nil, true
	}
	builtin := Builtin()
	for other := range plan.Active() {
		action, onHost := builtin[other.Action].(overSSH)
		switch {
		case !onHost || other.Params["host"] != step.Params["host"]:
		case action.waits():
			return nil, true
		case first == nil && other.Params["sudo"] == step.Params["sudo"]:
			first = other
		}
	}
	return first, false
}

func (r remote) check(ctx context.Context) error {
	if !r.asUser {
		return r.CheckRoot(ctx)
	}
	_, err := r.run(ctx, ssh.Command{Script: "true"})
	return err
}

func (a hostAction[P]) Run(ctx context.Context, call *engine.Call) (result engine.Result, err error) {
	err = a.with(call, func(host remote, params P) error {
		result, err = a.do(ctx, host, call, params)
		return err
	})
	return result, err
}

func (a hostAction[P]) with(call *engine.Call, work func(remote, P) error) error {
	params, err := decodeParams[P](call.Params)
	if err != nil {
		return err
	}
	var pool *ssh.Pool
	if target, hasHosts := call.Target.(hostTarget); hasHosts {
		pool = target.Hosts()
	}
	if pool == nil { // a program that embeds the engine has only the user's SSH settings
		pool = ssh.NewPool(ssh.Options{})
		defer pool.Close()
	}
	common := params.common()
	host, err := pool.Lookup(common.Host)
	if err != nil {
		return err
	}
	if err := work(remote{Host: host, name: common.Host, asUser: common.Sudo != nil && !*common.Sudo}, params); err != nil {
		return fmt.Errorf("%s: %w", common.Host, err)
	}
	return nil
}

// NeedCluster reports whether any step of the plan needs Kubernetes. A plan of
// host actions, and of programs beside them, runs without a cluster.
func NeedCluster(plan *engine.Plan) bool {
	builtin, onHosts := Builtin(), false
	for step := range plan.Active() {
		switch {
		case builtin.Effects(plan, step).OnHost:
			onHosts = true
		case builtin[step.Action] != nil: // a program runs beside either
			return true
		}
	}
	return !onHosts
}

// overSSH is a hostAction with params of any type.
type overSSH interface{ waits() bool }

func (a hostAction[P]) waits() bool { return a.awaitsHost }
