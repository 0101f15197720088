package netcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxListed bounds the lines of a description, and the names in a line.
const maxListed = 10

// describe says what the probes have not seen, and what is most likely to blame.
func describe(probes []*probe, ports, dnsServerFault string) string {
	lines := []string{"every Node is Ready, but the pod network does not work:"}
	cuts := describeCuts(probes)
	if len(cuts) > 0 {
		lines = append(append(lines, cuts...),
			fmt.Sprintf("a firewall or security group most likely blocks %s between those addresses", cmp.Or(ports, "the pod network's ports")))
	}
	unanswered := slices.DeleteFunc(slices.Clone(probes), func(p *probe) bool { return !p.unresolved })
	if len(unanswered) == 0 {
		return strings.Join(lines, "\n  ")
	}
	lines = append(lines, "DNS does not answer pods on "+list(unanswered))
	switch {
	case dnsServerFault != "":
		lines = append(lines, "CoreDNS is not ready: "+dnsServerFault)
	case len(cuts) == 0:
		lines = append(lines, "look at the Service kube-system/kube-dns, at kube-proxy on those nodes, and for a policy that blocks UDP 53")
	}
	return strings.Join(lines, "\n  ")
}

// describeCuts names each broken pair once. The node with the most comes first, as it is the likeliest to be at fault.
func describeCuts(probes []*probe) (lines []string) {
	cutOff := map[*probe][]*probe{}
	for _, p := range probes {
		for _, peer := range p.unreached {
			if !slices.Contains(cutOff[p], peer) {
				cutOff[p], cutOff[peer] = append(cutOff[p], peer), append(cutOff[peer], p)
			}
		}
	}
	for {
		worst := slices.MaxFunc(probes, func(a, b *probe) int { return cmp.Compare(len(cutOff[a]), len(cutOff[b])) })
		switch {
		case len(cutOff[worst]) == 0:
			return lines
		case len(lines) == maxListed:
			return append(lines, "and so on")
		}
		lines = append(lines, fmt.Sprintf("pods on %s and pods on %s do not reach each other", list([]*probe{worst}), list(cutOff[worst])))
		for _, peer := range cutOff[worst] {
			cutOff[peer] = slices.DeleteFunc(cutOff[peer], func(p *probe) bool { return p == worst })
		}
		delete(cutOff, worst)
	}
}

func list(probes []*probe) string {
	var names []string
	for _, p := range probes[:min(len(probes), maxListed)] {
		names = append(names, fmt.Sprintf("%s (%s)", p.Name, p.Address))
	}
	slices.Sort(names)
	if len(probes) > maxListed {
		names = append(names, fmt.Sprintf("and %d more", len(probes)-maxListed))
	}
	return strings.Join(names, ", ")
}
