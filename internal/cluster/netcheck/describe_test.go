package netcheck

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheDescriptionNamesTheNodesAndTheLikelyCause(t *testing.T) {
	const firewall = "a firewall or security group most likely blocks UDP 8472 between those addresses"
	for name, test := range map[string]struct {
		unreached  map[int][]int
		unresolved []int
		dnsFault   string
		want       []string
	}{
		"one node is cut off": {
			unreached: map[int][]int{0: {2}, 1: {2}, 2: {0, 1}}, unresolved: []int{2},
			want: []string{"pods on n2 (a2) and pods on n0 (a0), n1 (a1) do not reach each other", firewall, "DNS does not answer pods on n2 (a2)"},
		},
		"the port is closed everywhere": {
			unreached: map[int][]int{0: {1, 2}, 1: {2, 0}, 2: {0, 1}},
			want: []string{
				"pods on n0 (a0) and pods on n1 (a1), n2 (a2) do not reach each other", "pods on n1 (a1) and pods on n2 (a2) do not reach each other", firewall,
			},
		},
		"CoreDNS crashes": {
			unresolved: []int{0, 1}, dnsFault: "it crashes",
			want: []string{"DNS does not answer pods on n0 (a0), n1 (a1)", "CoreDNS is not ready: it crashes"},
		},
		"only the way to DNS is broken": {
			unresolved: []int{1},
			want: []string{
				"DNS does not answer pods on n1 (a1)",
				"look at the Service kube-system/kube-dns, at kube-proxy on those nodes, and for a policy that blocks UDP 53",
			},
		},
	} {
		probes := newProbes(3)
		for from, peers := range test.unreached {
			for _, to := range peers {
				probes[from].unreached = append(probes[from].unreached, probes[to])
			}
		}
		for _, i := range test.unresolved {
			probes[i].unresolved = true
		}
		if diff := cmp.Diff(test.want, strings.Split(describe(probes, "UDP 8472", test.dnsFault), "\n  ")[1:]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestALargeClusterGetsAShortDescription(t *testing.T) {
	probes := newProbes(1000)
	for i, p := range probes {
		p.unreached, p.unresolved = probes[i+1:min(i+1+maxPeers, len(probes))], true
	}
	if got := describe(probes, "", ""); len(got) > 3000 || !strings.Contains(got, "and 990 more") {
		t.Errorf("got\n%s", got)
	}
}

func newProbes(count int) (probes []*probe) {
	for i := range count {
		probes = append(probes, &probe{Node: Node{Name: fmt.Sprint("n", i), Address: fmt.Sprint("a", i)}})
	}
	return probes
}
