package instance

import (
	"context"
	"maps"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// JustRolled reports whether this run has changed the workload's pod template,
// and no configuration since. A restart at this step would roll it out twice.
func (s *Session) JustRolled(id kube.ID, step *engine.Step) bool {
	return s.rolledBefore(id, s.outline.position[step])
}

func (s *Session) rolledBefore(id kube.ID, position int) bool {
	s.mu.Lock()
	rolled := slices.Contains(s.run.RolledOut, id)
	s.mu.Unlock()
	write := s.outline.lastWrite(id, position)
	if !rolled || write == nil {
		return false
	}
	// Objects of one file go concurrently, so its own configuration may land second.
	return !s.outline.anyCreates(s.outline.position[write], position, func(o *Object) bool { return o.Is(kube.ConfigMaps, kube.Secrets) }) &&
		!slices.ContainsFunc(s.outline.steps[s.outline.position[write]:position], func(step *engine.Step) bool { return step.Action == "create-credentials" })
}

// ConfigChanged reports whether a ConfigMap or Secret that the workload uses
// differs from when its pods started.
func (s *Session) ConfigChanged(ctx context.Context, workload *kube.Object) (bool, error) {
	then := s.startedWith(kube.IDOf(workload))
	if then == nil {
		return false, nil
	}
	now, err := s.configurationOf(ctx, workload)
	return now.differsFrom(then), err
}

// RestartIsDue reports whether a step of the plan would restart a workload for
// a change of configuration that has already happened.
func (s *Session) RestartIsDue(ctx context.Context, plan *engine.Plan) (due bool, err error) {
	err = s.eachWatcher(ctx, []*engine.Plan{plan}, func(id kube.ID, now configuration) {
		due = due || now.differsFrom(s.startedWith(id))
	})
	return due, err
}

// SettleRollout notes that this run's rollout of the workload has stood in for
// a restart. A resumed run must not count it again, for a later configuration.
func (s *Session) SettleRollout(ctx context.Context, workload *kube.Object) error {
	if err := s.Restarted(ctx, workload); err != nil {
		return err
	}
	s.mu.Lock()
	s.run.RolledOut = slices.DeleteFunc(s.run.RolledOut, func(id kube.ID) bool { return id == kube.IDOf(workload) })
	s.mu.Unlock()
	return s.save(ctx)
}

// Restarted notes that the workload's pods start with the present configuration.
func (s *Session) Restarted(ctx context.Context, workload *kube.Object) error {
	if s.startedWith(kube.IDOf(workload)) == nil {
		return nil
	}
	now, err := s.configurationOf(ctx, workload)
	if err == nil {
		s.setStartedWith(kube.IDOf(workload), now)
	}
	return err
}

// noteConfigs runs before the first write, so that a change of configuration
// is still known to need a restart after a crash.
func (s *Session) noteConfigs(ctx context.Context) error {
	return s.eachWatcher(ctx, s.plans(), func(id kube.ID, now configuration) {
		s.setStartedWith(id, now.since(s.startedWith(id)))
	})
}

// settleConfigs notes the configuration of workloads that this run has created or rolled.
func (s *Session) settleConfigs(ctx context.Context) error {
	watchers := map[string]bool{}
	err := s.eachWatcher(ctx, s.plans(), func(id kube.ID, now configuration) {
		if watchers[id.String()] = true; s.startedWith(id) == nil || s.rolledBefore(id, len(s.outline.steps)) {
			s.setStartedWith(id, now)
		}
	})
	if err == nil && s.Partial == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		maps.DeleteFunc(s.Record.ConfigDigests, func(id string, _ map[string]string) bool { return !watchers[id] })
	}
	return err
}

// eachWatcher visits the live workloads that a step of the plans restarts only
// on a change, each with its configuration now.
func (s *Session) eachWatcher(ctx context.Context, plans []*engine.Plan, visit func(kube.ID, configuration)) error {
	var refs []kube.Ref
	for id := range declaredBy(plans, func(step *engine.Step) bool { return step.Params["if_changed"] == true }) {
		for _, resource := range []kube.Resource{kube.Deployments, kube.StatefulSets, kube.DaemonSets} {
			if id.Is(resource) {
				refs = append(refs, resource.Ref(id.Namespace, id.Name))
			}
		}
	}
	live, err := s.Live(ctx, refs...)
	for id, workload := range live {
		if workload == nil || err != nil {
			continue
		}
		var now configuration
		if now, err = s.configurationOf(ctx, workload); err == nil {
			visit(id, now)
		}
	}
	return err
}

func (s *Session) startedWith(id kube.ID) configuration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Record.ConfigDigests[id.String()]
}

func (s *Session) setStartedWith(id kube.ID, config configuration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Record.ConfigDigests == nil {
		s.Record.ConfigDigests = map[string]map[string]string{}
	}
	s.Record.ConfigDigests[id.String()] = config
}
