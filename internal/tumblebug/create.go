package tumblebug

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

// A VMRequest describes a VM to create.
type VMRequest struct {
	Name   string
	Site   Site   // one that EnsureSite has made
	Image  string // the cloud's name for it, such as an AMI's ID
	Spec   string // the cloud's name for it, such as t3.medium
	User   string // the account to make
	DiskGB int    // the cloud's default if 0
	Labels map[string]string
}

// EnsureVM returns the cluster's VM of the requested name once it runs. It
// creates one only if there is none, and does not compare or change one that
// there is. One that failed stays, and keeps its name, until DeleteVM.
func (c *Client) EnsureVM(ctx context.Context, cluster string, request VMRequest) (vm VM, err error) {
	if err := checkName("VM", request.Name); err != nil {
		return VM{}, err
	}
	defer wrapError(&err, "VM", request.Name)
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()

	exists := func(ctx context.Context) (bool, error) {
		members, err := c.membersNamed(ctx, cluster, request.Name)
		return len(members) > 0, err
	}
	if err := c.create(ctx, exists, func() error { return c.postVM(ctx, cluster, request) }); err != nil {
		return VM{}, err
	}
	members, err := c.awaitCreation(ctx, cluster, request.Name)
	if err != nil {
		return VM{}, err
	}
	// A request that timed out can still arrive, and create a duplicate.
	if err := c.removeMembers(ctx, cluster, members[1:]); err != nil {
		return VM{}, err
	}
	return members[0].VM, members[0].usable()
}

// postVM asks for a VM once. A cluster cannot be created empty, so its first VM
// comes by another call, which the others must not make at the same time.
func (c *Client) postVM(ctx context.Context, cluster string, request VMRequest) error {
	group, err := c.groupFor(ctx, request)
	if err != nil {
		return err
	}
	return c.poll(ctx, func() (bool, error) {
		switch found, err := c.check("checkInfra", cluster)(ctx); {
		case err != nil:
			return true, err
		case found:
			return true, c.post(ctx, c.path("infra", cluster, "node"), group)
		case !c.firstVM.TryLock():
			return false, nil
		}
		defer c.firstVM.Unlock()
		err := c.post(ctx, c.path("infra"), object{
			"name": cluster, "nodeGroups": []object{group}, "installMonAgent": "no", "policyOnPartialFailure": "continue",
		})
		return !hasMessage(err, "Infra '"+cluster+"' already exists"), err
	})
}

// groupFor registers the request's image and spec, and returns it as a group of one.
func (c *Client) groupFor(ctx context.Context, r VMRequest) (object, error) {
	if r.Image == "" || r.Spec == "" {
		return nil, errors.New("it needs an image and a spec")
	}
	site, connection := r.Site.Name, r.Site.Connection

	// The server stores an image under the cloud's name, whatever name is requested. If
	// that has a slash, the check call cannot find it, and only a conflict shows that it
	// exists.
	err := c.ensureResource(ctx, "image", "?action=registerWithId", r.Image, connection, object{"cspImageName": r.Image})
	if err != nil && !hasMessage(err, "already exists") {
		return nil, fmt.Errorf("image %s: %w", r.Image, err)
	}
	// Clouds' names for specs have dots and underscores, which the server's may not.
	spec := fmt.Sprintf("spec-%.8x", sha256.Sum256([]byte(connection+"\n"+r.Spec)))
	if err := c.ensureResource(ctx, "spec", "", spec, connection, object{"cspSpecName": r.Spec}); err != nil {
		return nil, fmt.Errorf("spec %s: %w", r.Spec, err)
	}
	return object{
		"name": r.Name, "nodeGroupSize": 1, "label": r.Labels, "nodeUserName": r.User,
		"connectionName": connection, "imageId": r.Image, "specId": spec,
		"vNetId": site, "subnetId": site, "securityGroupIds": []string{site}, "sshKeyId": site,
		"rootDiskSize": r.DiskGB,
	}, nil
}

// awaitCreation returns the members of a name, at least one, when the oldest has come up or failed.
func (c *Client) awaitCreation(ctx context.Context, cluster, name string) (members []member, err error) {
	err = c.poll(ctx, func() (bool, error) {
		switch members, err = c.membersNamed(ctx, cluster, name); {
		case err != nil:
			return true, err
		case len(members) == 0:
			return true, errors.New("it was deleted while it was being created")
		case members[0].creating():
			return false, errors.New("it is still being created")
		}
		return true, nil
	})
	return members, err
}

// creating also covers a VM whose status is updated before the rest of its record.
func (m member) creating() bool {
	return m.Status == Creating || m.TargetAction == "Create" && m.Status != Failed && m.usable() != nil
}

func (m member) usable() error {
	switch {
	case m.Status != Running:
		return errors.New(strings.TrimSuffix("it is "+m.Status+": "+m.Message, ": "))
	case m.PublicIP == "" && m.PrivateIP == "":
		return errors.New("it has no address")
	}
	return nil
}
