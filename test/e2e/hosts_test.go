//go:build e2e

package e2e

import (
	"net"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/fanout"
)

// reboot cuts the power of the hosts, all at once.
func (s *site) reboot(hosts ...string) {
	s.t.Helper()
	s.must(fanout.All(len(hosts), len(hosts), func(i int) error { return s.hosts[hosts[i]].Reboot(s.t.Context()) }))
}

// awaitHeartbeats waits for every kubelet to reach the API server. A Node still looks Ready just after a reboot.
func (s *site) awaitHeartbeats() {
	s.t.Helper()
	since := time.Now()
	s.eventually("every kubelet's heartbeat", func() bool {
		time.Sleep(time.Second)
		out, err := s.command(s.t.Context(), "kubectl", "get", "leases", "--namespace", "kube-node-lease", "--request-timeout", "5s",
			"--output", "jsonpath={.items[*].spec.renewTime}").Output()
		for field := range strings.FieldsSeq(string(out)) {
			if renewed, _ := time.Parse(time.RFC3339Nano, field); renewed.Before(since) {
				return false
			}
		}
		return err == nil && len(out) > 0
	})
}

// wantVXLANClosed sends to the host's VXLAN port from outside the cluster, and wants that dropped.
func (s *site) wantVXLANClosed(host string) {
	s.t.Helper()
	dropped := func() string {
		return s.on(host, `iptables --list PLANRUN-VXLAN --numeric --verbose | awk '$3 == "DROP" { print $1 }'`)
	}
	before := dropped()
	stranger, err := net.Dial("udp", s.hosts[host].Address+":8472")
	s.must(err)
	defer stranger.Close()
	s.eventually("a stranger's packet to be dropped", func() bool {
		_, _ = stranger.Write([]byte("hello"))
		return dropped() != before
	})
}
