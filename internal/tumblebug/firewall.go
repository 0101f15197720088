package tumblebug

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// A Rule lets traffic in.
type Rule struct {
	Protocol string // TCP, UDP or ICMP
	Ports    string // for TCP and UDP, such as "22,30000-32767"
	CIDR     string // where it may come from
}

// A storedRule is a rule as the server reports it, with one port or range.
type storedRule struct{ Direction, Protocol, Port, CIDR string }

var validPorts = regexp.MustCompile(`^\d+(-\d+)?(,\d+(-\d+)?)*$`)

// inbound checks rules, and returns them as the server will store them. Nothing
// may be left out, since the server would take that to mean everything.
func inbound(rules []Rule) ([]storedRule, error) {
	var stored []storedRule
	for _, rule := range rules {
		protocol := strings.ToUpper(rule.Protocol)
		withPorts := (protocol == "TCP" || protocol == "UDP") && validPorts.MatchString(rule.Ports)
		without := protocol == "ICMP" && rule.Ports == ""
		if !withPorts && !without || !isPrefix(rule.CIDR) {
			return nil, fmt.Errorf("rule %+v: expected a CIDR, and TCP or UDP with ports, or ICMP without", rule)
		}
		for port := range strings.SplitSeq(rule.Ports, ",") {
			if from, to, _ := strings.Cut(port, "-"); from == to {
				port = from
			}
			if r := (storedRule{"inbound", protocol, port, rule.CIDR}); !slices.Contains(stored, r) {
				stored = append(stored, r)
			}
		}
	}
	return stored, nil
}

// ensureFirewall makes want the only inbound rules. Outbound ones are the cloud's
// defaults, which the server's call to replace all rules would remove.
func (c *Client) ensureFirewall(ctx context.Context, site Site, want []storedRule) error {
	fields := requestFor(want)
	fields["vNetId"] = site.Name
	if err := c.ensureResource(ctx, "securityGroup", "", site.Name, site.Connection, fields); err != nil {
		return err
	}
	var group struct{ FirewallRules []storedRule }
	path := c.path("resources", "securityGroup", site.Name)
	if err := c.get(ctx, path, &group); err != nil {
		return err
	}
	var have []storedRule
	for _, rule := range group.FirewallRules {
		if strings.EqualFold(rule.Direction, "inbound") {
			have = append(have, storedRule{"inbound", strings.ToUpper(rule.Protocol), rule.Port, rule.CIDR})
		}
	}
	// Adding comes first, so that a port which stays open is never shut in between.
	if missing := subtract(want, have); len(missing) > 0 {
		if err := c.post(ctx, path+"/rules", requestFor(missing)); err != nil {
			return err
		}
	}
	if extra := subtract(have, want); len(extra) > 0 {
		return c.send(ctx, http.MethodDelete, path+"/rules", requestFor(extra), nil)
	}
	return nil
}

func subtract(rules, these []storedRule) []storedRule {
	return slices.DeleteFunc(slices.Clone(rules), func(r storedRule) bool { return slices.Contains(these, r) })
}

// requestFor spells rules as requests do: Ports, where replies have Port.
func requestFor(rules []storedRule) object {
	list := []object{}
	for _, r := range rules {
		list = append(list, object{"Direction": r.Direction, "Protocol": r.Protocol, "Ports": r.Port, "CIDR": r.CIDR})
	}
	return object{"firewallRules": list}
}
