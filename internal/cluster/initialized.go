package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/ssh"
)

// initializedFile holds the machine's name once it is a server of a cluster. If the
// state is lost or stale, it distinguishes a cluster whose API server is down from a
// failed initialization.
const initializedFile = ssh.StateDir + "/founded"

func (j job) markInitialized() {
	j.onHost("mark-host", `mkdir -p `+ssh.StateDir+`; echo "$MACHINE" >`+initializedFile+`; sync `+initializedFile+` 2>/dev/null || true`)
}

// unmarkInitialized also removes the copies of the cluster that a backup or a restore left.
func (j job) unmarkInitialized() {
	j.onHost("unmark-host", "rm -rf "+initializedFile+" "+backupDir+" "+replacedDir)
}

func (j job) host() *ssh.Host {
	return j.cluster.hosts.Host(j.cluster.store.machine(j.Machine).Instance.Target)
}

func (j job) onHost(name, script string) {
	host := j.host()
	j.addFunc(name, func(ctx context.Context, _ *engine.Call) error {
		_, err := host.Run(ctx, ssh.Command{Script: script, Env: map[string]string{"MACHINE": j.Machine}})
		return err
	})
}

// findInitializedServer looks for initializedFile on each server, when the state
// records no cluster. A server that has it is reset to Provisioned, so that its
// initialization is finished and not repeated elsewhere.
func (c *Cluster) findInitializedServer(ctx context.Context, s *state) (found bool, err error) {
	for _, r := range s.usableServers() {
		stdout, err := c.hosts.Host(r.Instance.Target).Run(ctx, ssh.Command{Script: "[ ! -e " + initializedFile + " ] || cat " + initializedFile})
		if err != nil {
			return false, fmt.Errorf("%s: %w", r.Name, err)
		}
		if slices.Contains(strings.Fields(stdout), r.Name) {
			r.Phase, r.Reason, found = topology.Provisioned, "", true
		}
	}
	return found, nil
}
