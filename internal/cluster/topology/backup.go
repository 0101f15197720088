package topology

import "slices"

// WithBackup returns the plan with a backup just before it first upgrades or removes a
// server. A change that an earlier run began has had its backup, and its repair must not
// depend on getting another.
func (p Plan) WithBackup(observed Observed) Plan {
	if !observed.APIReachable {
		return p
	}
	for i, stage := range p.Stages {
		for _, step := range stage {
			at := slices.IndexFunc(observed.Machines, named(step.Machine))
			if step.Pool != ControlPlane || at < 0 || !observed.Machines[at].etcdMember() {
				continue
			}
			var why string
			switch m := observed.Machines[at]; {
			case step.Verb == Update && step.Version != m.Version && !m.updating():
				why = "a server is about to be upgraded"
			case step.Verb == Remove && m.Phase != Deleting:
				why = "a server is about to be removed"
			default:
				continue
			}
			p.Stages = slices.Insert(slices.Clone(p.Stages), i, []Step{BackupStep(step.Peer, why)})
			return p
		}
	}
	return p
}

// BackupStep is the step that saves the cluster through one of its servers.
func BackupStep(server, why string) Step {
	return Step{Verb: Backup, Machine: server, Pool: ControlPlane, Peer: server, Why: why}
}
