package tumblebug

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// noNamespace is the message of every path under a namespace that is absent.
const noNamespace = "Not valid namespace"

// Limits on the lengths of prefixes. Some clouds allow a subnet no shorter than /16.
const (
	maxNetworkBits = 28
	minSubnetBits  = 16
)

// A Site is what VMs on one connection share: a network with one subnet, a
// security group and an SSH key, all of the same name.
type Site struct {
	Name       string
	Connection string // the server's name for a cloud account and region
	CIDR       string // of the network
	Rules      []Rule // all that the security group lets in
}

// Check validates the site offline.
func (s Site) Check() error {
	if network, err := netip.ParsePrefix(s.CIDR); err != nil || network.Bits() > maxNetworkBits {
		return fmt.Errorf("cidr %q is not a range such as 10.0.0.0/16, of /%d or larger", s.CIDR, maxNetworkBits)
	}
	// The server splits the name at a dash, and answers a bare 500 if there is none.
	if cloud, region, _ := strings.Cut(s.Connection, "-"); cloud == "" || region == "" {
		return fmt.Errorf("connection %q is not of the form PROVIDER-REGION, such as aws-eu-west-1", s.Connection)
	}
	_, err := inbound(s.Rules)
	return errors.Join(checkName("cluster", s.Name), err)
}

// subnet is the first half of the network, as the server refuses the whole on most clouds.
func (s Site) subnet() string {
	network, _ := netip.ParsePrefix(s.CIDR) // Check has passed
	return netip.PrefixFrom(network.Masked().Addr(), max(network.Bits()+1, minSubnetBits)).String()
}

// ensureSite creates the namespace and whatever the site lacks, and sets its rules.
func (c *Client) ensureSite(ctx context.Context, site Site) (err error) {
	defer wrapError(&err, "site", site.Name)
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()

	rules, err := inbound(site.Rules)
	if err != nil {
		return err
	}
	if err := c.ensureNamespace(ctx); err != nil {
		return err
	}
	if err := c.ensureNetwork(ctx, site); err != nil {
		return err
	}
	if err := c.ensureFirewall(ctx, site, rules); err != nil {
		return err
	}
	return c.ensureResource(ctx, "sshKey", "", site.Name, site.Connection, object{})
}

// deleteSite removes a site, and fails while a VM uses it. The namespace stays,
// and so do its entries for images and specs, which are nothing on the cloud.
func (c *Client) deleteSite(ctx context.Context, name string) (err error) {
	defer wrapError(&err, "site", name)
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()

	for _, r := range []struct{ kind, query string }{{"securityGroup", ""}, {"sshKey", ""}, {"vNet", "?action=withsubnets"}} {
		if err := c.remove(ctx, c.check("checkResource", r.kind, name), c.path("resources", r.kind, name)+r.query); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) ensureNamespace(ctx context.Context) error {
	exists := func(ctx context.Context) (bool, error) {
		err := c.get(ctx, c.path(), &struct{}{})
		if hasMessage(err, noNamespace) {
			return false, nil
		}
		return err == nil, err
	}
	return c.create(ctx, exists, func() error { return c.post(ctx, "/ns", object{"name": c.config.Namespace}) })
}

// ensureResource creates a resource from fields, unless one of that name exists.
func (c *Client) ensureResource(ctx context.Context, kind, query, name, connection string, fields object) error {
	fields["name"], fields["connectionName"] = name, connection
	return c.create(ctx, c.check("checkResource", kind, name), func() error {
		return c.post(ctx, c.path("resources", kind)+query, fields)
	})
}

func (c *Client) ensureNetwork(ctx context.Context, site Site) error {
	subnets := []object{{"name": site.Name, "ipv4_CIDR": site.subnet()}}
	err := c.ensureResource(ctx, "vNet", "", site.Name, site.Connection, object{"cidrBlock": site.CIDR, "subnetInfoList": subnets})
	if err != nil {
		return err
	}
	// Unlike the other resources, a network is recorded before the cloud has made it.
	return c.poll(ctx, func() (bool, error) {
		var network struct{ ConnectionName, CIDRBlock, Status, SystemMessage string }
		switch err := c.get(ctx, c.path("resources", "vNet", site.Name), &network); {
		case err != nil:
			return true, err
		// Some clouds give a range to subnets only.
		case network.ConnectionName != site.Connection, network.CIDRBlock != site.CIDR && isPrefix(network.CIDRBlock):
			return true, fmt.Errorf("its network exists with %s on %s, and cannot be changed", network.CIDRBlock, network.ConnectionName)
		case network.Status == "Failed", network.Status == "Deleting":
			return true, fmt.Errorf("its network is %s, and must be deleted: %s", network.Status, c.errorMessage([]byte(network.SystemMessage)))
		case network.Status == "Creating":
			return false, errors.New("its network is still being created")
		}
		return true, nil
	})
}

// key returns a site's private SSH key, which is a secret.
func (c *Client) key(ctx context.Context, site string) (string, error) {
	var key struct{ PrivateKey string }
	if err := c.get(ctx, c.path("resources", "sshKey", site), &key); err != nil {
		return "", err
	}
	if key.PrivateKey == "" {
		return "", errors.New("the server does not hold the private half of its SSH key")
	}
	return key.PrivateKey, nil
}

func isPrefix(text string) bool {
	_, err := netip.ParsePrefix(text)
	return err == nil
}
