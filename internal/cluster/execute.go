package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/fanout"
)

// maxConcurrentMachines bounds a stage. It exceeds any control plane, whose members may have to start together.
const maxConcurrentMachines = 16

// errReplan means that the rest of the plan is out of date: an Optional step failed,
// or another run changed the cluster.
var errReplan = errors.New("the rest must be planned anew")

// execute stores what was observed, and runs the stages. A failure lets the rest of its stage finish.
func (c *Cluster) execute(ctx context.Context, plan topology.Plan) error {
	if err := c.store.write(func(*state) {}); err != nil {
		return err
	}
	for _, stage := range plan.Stages {
		if !plan.Partial { // otherwise the API server is down
			if err := c.renewLeaseVia(ctx, stage[0].Peer); err != nil {
				return err
			}
		}
		if err := c.runStage(ctx, stage); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return nil
}

func (c *Cluster) runStage(ctx context.Context, stage []topology.Step) error {
	err := forEachMachine(stage, func(step topology.Step) error { return c.perform(ctx, step) })
	switch first := stage[0]; {
	case err != nil && first.Optional: // they have a stage to themselves
		return errReplan
	case err == nil && first.Verb == topology.Init && !c.lease.requested:
		var otherRun string
		if otherRun, err = c.acquireLease(ctx, first.Machine); err == nil && otherRun != "" {
			return errReplan
		}
	}
	return err
}

func (c *Cluster) perform(ctx context.Context, step topology.Step) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	j := job{procedure: c.newProcedure(cmp.Or(step.Machine, c.Name), string(step.Verb)), Step: step}
	j.peer = step.Peer
	finish := c.reportRun(ctx, j.plan.Name, j.plan.Operation, step.Why)
	err := j.perform(ctx)
	defer finish(err) // after the machine's new phase, if any
	if err == nil {
		return nil
	}
	if step.Fatal && ctx.Err() == nil {
		err = errors.Join(err, j.edit(func(r *record) { r.Reason = summarize(c.loader.Mask.Text(err.Error())) }), j.enter(topology.Failed))
	}
	err = fmt.Errorf("%s %s: %w", step.Verb, step.Subject(), err)
	if step.Optional {
		c.startErrors.Store(step.Machine, err)
	}
	return err
}

// reportRun emits the start of a run, and returns the function that emits its end.
func (c *Cluster) reportRun(ctx context.Context, name, operation, why string) (finish func(error)) {
	c.emit(engine.Event{Type: engine.EventRunStarted, Name: name, Operation: operation, Message: why})
	began := time.Now()
	return func(err error) {
		event := engine.Event{Type: engine.EventRunFinished, Name: name, Operation: operation, Status: engine.StatusOf(ctx, err), Seconds: time.Since(began).Seconds()}
		if err != nil {
			event.Message = err.Error()
		}
		c.emit(event)
	}
}

// summarize keeps an error's first line, which says where, and its last, which most often says why.
func summarize(message string) string {
	first, rest, long := strings.Cut(message, "\n")
	if !long {
		return first
	}
	return first + ": " + strings.TrimSpace(rest[strings.LastIndex(rest, "\n")+1:])
}

func forEachMachine[T any](items []T, do func(T) error) error {
	return fanout.All(len(items), maxConcurrentMachines, func(i int) error { return do(items[i]) })
}
