package tumblebugtest

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
)

// Machines returns the sorted IDs of the VMs that run on the cloud. One that the
// server has forgotten is still among them, which is how a test sees a leak.
func (s *Server) Machines() (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for n := range s.machines {
		ids = append(ids, n.ID)
	}
	slices.Sort(ids)
	return ids
}

// boot has the cloud make a node. It goes on if the client hangs up.
func (s *Server) boot(ns *namespace, n *node) error {
	g := n.request
	network, key := resourceID{"vNet", g.VNetID}, resourceID{"sshKey", g.SSHKeyID}
	// An imageId is looked up in the system's catalogue alone, which is empty here.
	if g.CSPImageName == "" {
		return fmt.Errorf("the imageKey %s not found by any of ID, CspImageName, GuestOS", g.ImageID)
	}
	needs := []resourceID{network, key, {"spec", g.SpecID}}
	for _, id := range g.SecurityGroupIDs {
		needs = append(needs, resourceID{"securityGroup", id})
	}
	for _, need := range needs {
		if ns.resources[need] == nil {
			return fmt.Errorf("%s lookup failed for %s", need.kind, need.id)
		}
	}
	if !slices.ContainsFunc(ns.resources[network].Subnets, func(s subnet) bool { return s.Name == g.SubnetID }) {
		return fmt.Errorf("does not exist, subnet: %s", g.SubnetID)
	}
	if len(s.failures) > 0 {
		reason := s.failures[0]
		s.failures = s.failures[1:]
		return errors.New(reason)
	}

	s.booted++
	n.uses, n.CloudID = needs, fmt.Sprintf("i-%08d", s.booted)
	address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 77, byte(s.booted >> 8), byte(s.booted)}), 22)
	if s.cloud.Boot != nil {
		var err error
		publicKey := ns.resources[key].PublicKey
		s.unlocked(func() { address, err = s.cloud.Boot(s.t.Context(), n.ID, publicKey) })
		if err != nil {
			return err
		}
	}
	s.machines[n], n.Label, n.User = true, g.Label, cmp.Or(s.cloud.User, "cb-user")
	n.Status, n.PublicIP, n.PrivateIP, n.SSHPort = "Running", address.Addr().String(), address.Addr().String(), int(address.Port())
	return nil
}

// terminate reports whether the node is gone from the cloud.
func (s *Server) terminate(n *node) bool {
	if !s.machines[n] {
		return n.Status != "Creating"
	}
	n.Status, n.TargetAction = "Terminating", "Terminate"
	n.deletions++
	if n.deletions <= s.lingering {
		return false
	}
	var err error
	if s.cloud.Destroy != nil {
		s.unlocked(func() { err = s.cloud.Destroy(n.ID) })
	}
	if err == nil {
		delete(s.machines, n)
	}
	return err == nil
}

// unlocked lets other requests be served during a wait.
func (s *Server) unlocked(wait func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	wait()
}
