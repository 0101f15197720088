package main

import (
	"cmp"
	"fmt"
	"net"
	"os/exec"
	"time"
)

const publicIP = "flannel.alpha.coreos.com/public-ip"

// flannelAddress is on flannel-iface, or else on the default route's interface. node-ip plays no part.
func (c config) flannelAddress() string {
	addresses := must(must(net.InterfaceByName(cmp.Or(c.Interface, "eth0"))).Addrs())
	return addresses[0].(*net.IPNet).IP.String()
}

// runFlannel makes a real VXLAN device, and lists the other nodes in its forwarding table.
func (c config) runFlannel() {
	own := c.flannelAddress()
	_ = exec.Command("ip", "link", "delete", "flannel.1").Run()
	check(exec.Command("ip", "link", "add", "flannel.1", "up", "type", "vxlan", "id", "1", "local", own, "dstport", "8472", "nolearning").Run())
	for known := map[string]bool{own: true, "": true}; ; time.Sleep(time.Second) {
		var nodes struct {
			Items []struct {
				Metadata struct{ Annotations map[string]string }
			}
		}
		get("/api/v1/nodes", &nodes)
		for _, node := range nodes.Items {
			if peer := node.Metadata.Annotations[publicIP]; !known[peer] {
				known[peer] = true
				mac := fmt.Sprint(net.HardwareAddr(append([]byte{2, 0}, net.ParseIP(peer).To4()...)))
				check(exec.Command("bridge", "fdb", "replace", mac, "dev", "flannel.1", "dst", peer).Run())
			}
		}
	}
}
