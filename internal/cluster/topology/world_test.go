package topology

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

// A world is a cluster that steps act on. It shares no code with the planner's
// own play, and objects to any step that breaks a promise.
type world struct {
	Observed
	declared Declared
	used     map[string]bool // names of machines
	// lockedOut means that the firewall, as last built, keeps planrun from the API server.
	lockedOut bool
	left      []string // by the last plan
	// hopeless names the machines that no repair mends.
	hopeless map[string]bool
}

func newWorld(declared Declared) *world {
	return &world{declared: declared, used: map[string]bool{}, hopeless: map[string]bool{}}
}

// errReplan is an Optional step's failure.
var errReplan = errors.New("the rest must be planned anew")

func (w *world) pool(name string) Pool {
	for _, pool := range append(w.declared.Pools, w.declared.ControlPlane) {
		if pool.Name == name {
			return pool
		}
	}
	return Pool{Name: name}
}

func (w *world) find(name string) *Machine {
	if i := slices.IndexFunc(w.Machines, func(m Machine) bool { return m.Name == name }); i >= 0 {
		return &w.Machines[i]
	}
	return nil
}

func (w *world) count(pool string, keep func(Machine) bool) (n int) {
	for _, m := range w.Machines {
		if m.Pool == pool && keep(m) {
			n++
		}
	}
	return n
}

func anyMachine(Machine) bool    { return true }
func isAvailable(m Machine) bool { return m.Phase == Running && m.Ready && m.Applied.InProgress == "" }
func isServing(m Machine) bool {
	return (m.Phase == Running || m.Phase == Failed) && m.Ready && m.Applied.InProgress == "" || m.Phase == Running && m.Ready && m.Applied.InProgress == Renewing
}
func isMember(m Machine) bool { return m.HasNode }
func isVoting(m Machine) bool { return m.HasNode && m.Ready }

// run carries out a plan. With a source of chance it may stop in any stage,
// leaving each of that stage's steps not begun, begun or done.
func (w *world) run(plan Plan, chance *rand.Rand) error {
	for _, stage := range plan.Stages {
		crash := chance != nil && chance.IntN(2*len(plan.Stages)) == 0
		var begun []Step
		for _, step := range stage {
			if crash && chance.IntN(3) == 0 {
				continue
			}
			if err := w.begin(step, len(stage)); err != nil {
				return fmt.Errorf("%s %s: %w", step.Verb, step.Machine, err)
			}
			begun = append(begun, step)
		}
		for _, step := range begun {
			if crash && chance.IntN(2) == 0 {
				w.abandon(step, chance)
			} else if err := w.end(step); err != nil {
				return err
			}
		}
		if crash {
			return nil
		}
		if slices.ContainsFunc(stage, func(step Step) bool { return step.Verb == Repair && w.find(step.Machine).StartFailed }) {
			return errReplan
		}
	}
	return nil
}

func (w *world) begin(step Step, together int) error {
	m, pool := w.find(step.Machine), w.pool(step.Pool)
	if step.Pool == ControlPlane && together > 1 && w.APIReachable && !slices.Contains([]Verb{Start, Repair, Label, Repoint, Prune}, step.Verb) {
		return fmt.Errorf("it runs beside %d other steps", together-1)
	}
	switch {
	case w.lockedOut && step.Verb != Build:
		return fmt.Errorf("the firewall is in its way")
	case m != nil && m.Unreachable && slices.Contains([]Verb{Start, Repair, Update, Renew, Repoint}, step.Verb):
		return fmt.Errorf("its host is dead")
	case m != nil && m.Expired && (step.Verb == Start || step.Verb == Update):
		return fmt.Errorf("its certificates have expired")
	}
	switch step.Verb {
	case Provision:
		if m == nil {
			return w.create(step, pool)
		}
	case Init:
		if len(w.Machines) > 1 {
			return fmt.Errorf("a second cluster is founded")
		}
		m.Version = step.Version
	case Join:
		if peer := w.find(step.Peer); peer == nil || !isVoting(*peer) {
			return fmt.Errorf("its peer %q is not healthy", step.Peer)
		}
		return w.checkSkew(step)
	case Update:
		if err := w.checkDisruption(m, pool, max(pool.MaxUnavailable, 1)); err != nil {
			return err
		}
		m.Applied.InProgress = Updating
		if step.Drain {
			m.Applied.InProgress = Drained
		}
		return w.checkSkew(step)
	case Renew:
		if m.Applied.InProgress != "" { // it is in doubt already
			break
		}
		m.Applied.InProgress = Renewing
		if m.Pool == ControlPlane {
			return w.checkDisruption(m, pool, 1)
		}
	case Remove:
		if err := w.checkRemoval(m, pool); err != nil {
			return err
		}
		return m.Enter(Deleting)
	}
	return nil
}

func (w *world) create(step Step, pool Pool) error {
	surge := pool.MaxSurge
	if pool.Name == ControlPlane {
		surge = 1
	}
	switch {
	case w.used[step.Machine]:
		return fmt.Errorf("its name was used before")
	case w.count(pool.Name, anyMachine) >= pool.Replicas+surge:
		return fmt.Errorf("it exceeds the surge")
	case step.Host != "" && slices.ContainsFunc(w.Machines, func(m Machine) bool { return m.Host == step.Host }), slices.Contains(w.UnreachableHosts, step.Host):
		return fmt.Errorf("its host is in use")
	}
	_, serial, _ := ParseName(w.declared.Name, step.Machine)
	w.used[step.Machine], w.Serial = true, max(w.Serial, serial)
	w.Machines = append(w.Machines, Machine{Name: step.Machine, Pool: pool.Name, Host: step.Host, Phase: Provisioning, Template: pool.Template})
	return nil
}

func (w *world) checkSkew(step Step) error {
	older := func(m Machine) bool { return m.Phase == Running && m.Version != step.Version }
	if step.Pool != ControlPlane && w.count(ControlPlane, older) > 0 {
		return fmt.Errorf("it gets %s before the control plane", step.Version)
	}
	return nil
}

func (w *world) checkDisruption(m *Machine, pool Pool, allowed int) error {
	members, votes := w.count(ControlPlane, isMember), w.count(ControlPlane, isVoting)
	switch {
	case m.Pool == ControlPlane && w.APIReachable && isVoting(*m) && members > 1 && votes-1 <= members/2:
		return fmt.Errorf("restarting it leaves %d of %d members", votes-1, members)
	case m.Pool != ControlPlane && isServing(*m) && w.count(m.Pool, isServing)-1 < pool.Replicas-allowed:
		return fmt.Errorf("too few machines stay available")
	}
	return nil
}

func (w *world) checkRemoval(m *Machine, pool Pool) error {
	if len(m.Protected) > 0 {
		return fmt.Errorf("it holds a protected volume")
	}
	if w.couldKeep(*m) && !m.StartFailed {
		return fmt.Errorf("no repair was tried")
	}
	if m.Pool != ControlPlane && m.Phase == Failed && w.declared.Static { // its host may be the only one for its successor
		return w.checkDisruption(m, pool, max(pool.MaxUnavailable, 1))
	}
	if m.Pool != ControlPlane {
		return w.checkDisruption(m, pool, pool.MaxUnavailable)
	}
	others := func(keep func(Machine) bool) int {
		return w.count(ControlPlane, func(other Machine) bool { return other.Name != m.Name && keep(other) })
	}
	if w.Initialized && m.HasNode && others(isVoting) <= others(isMember)/2 {
		return fmt.Errorf("it leaves %d of %d members", others(isVoting), others(isMember))
	}
	for _, other := range w.Machines {
		if other.Name != m.Name && other.Phase == Running && !other.Unreachable && slices.Contains(other.Applied.Servers, m.Name) {
			return fmt.Errorf("%s still reaches the API through it", other.Name)
		}
	}
	return nil
}

// couldKeep reports whether a Failed machine has run in the cluster, is there, and fits its pool.
func (w *world) couldKeep(m Machine) bool {
	pool := w.pool(m.Pool)
	fits := w.declared.Static && slices.Contains(pool.Hosts, m.Host) || !w.declared.Static && pool.Hosts == nil && m.Template == pool.Template && pool.Replicas > 0
	return m.Phase == Failed && m.HasNode && m.Applied.Servers != nil && !m.Gone && !m.Unreachable && fits && m.Version == w.declared.Version
}

// abandon leaves a step half done, or failed.
func (w *world) abandon(step Step, chance *rand.Rand) {
	m, coin := w.find(step.Machine), chance.IntN(2) == 0
	switch {
	case step.Fatal && chance.IntN(3) == 0:
		m.Phase, m.Reason = Failed, "by chance"
	case step.Verb == Join && coin:
		m.HasNode, m.Ready, m.Version = true, true, step.Version
	case step.Verb == Update && coin:
		m.Version = step.Version
	case step.Verb == Update:
		m.Ready = false
	case step.Verb == Renew && coin:
		m.Expiring, m.Expired = false, false
	case step.Verb == Remove && coin:
		m.HasNode, m.Ready = false, false
	}
	w.vote()
}

func (w *world) end(step Step) (err error) {
	m, pool := w.find(step.Machine), w.pool(step.Pool)
	switch step.Verb {
	case Build:
		w.Infrastructure, w.lockedOut = w.declared.Infrastructure, false
	case Prune:
		m.Duplicated = false
	case Provision:
		err = m.Enter(Provisioned)
	case Init, Join:
		w.Initialized, m.HasNode, m.Metadata = true, true, pool.Metadata
		err = m.Enter(Running)
		fallthrough
	case Update:
		m.Version, m.Ready = step.Version, true
		m.Applied = Applied{Bootstrap: pool.Bootstrap, Config: pool.Config, Servers: step.Servers}
	case Start:
		m.Ready = true
	case Repair:
		if m.StartFailed = w.hopeless[m.Name] && !m.Ready; !m.StartFailed {
			m.Ready, m.Expiring, m.Expired = true, m.Expiring && !m.Expired, false
			err = m.Enter(Running)
		}
	case Renew:
		m.Expiring, m.Expired, m.Ready = false, false, true
		if m.Applied.InProgress == Renewing {
			m.Applied.InProgress = ""
		}
	case Label:
		m.Metadata = pool.Metadata
	case Repoint:
		m.Applied.Servers = step.Servers
	case Remove:
		err = m.Enter(Deleted)
		w.Machines = slices.DeleteFunc(w.Machines, func(m Machine) bool { return m.Phase == Deleted })
	}
	w.vote()
	return err
}

func (w *world) vote() {
	w.APIReachable = !w.lockedOut && w.count(ControlPlane, isVoting) > w.count(ControlPlane, isMember)/2
}

// converge applies until nothing is left to do.
func (w *world) converge() error {
	for complete := false; ; {
		plan, err := Reconcile(w.declared, w.Observed)
		if err != nil {
			return refusal{err}
		}
		if len(plan.Stages) == 0 {
			w.left = plan.Unresolved
			return nil
		}
		if complete {
			return fmt.Errorf("a second apply has more to do:\n%s", plan)
		}
		if err = w.run(plan, nil); err != nil && !errors.Is(err, errReplan) {
			return fmt.Errorf("%w, in\n%s", err, plan)
		}
		complete = !plan.Partial && err == nil
	}
}

type refusal struct{ error }
