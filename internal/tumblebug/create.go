package tumblebug

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/planrun/planrun/internal/cluster/provider"
)

// postVM asks for a VM once. A cluster cannot be created empty, so its first VM
// comes by another call, which the others must not make at the same time.
func (c *Client) postVM(ctx context.Context, site Site, request provider.Request) error {
	cluster := site.Name
	group, err := c.groupFor(ctx, site, request)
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
func (c *Client) groupFor(ctx context.Context, site Site, r provider.Request) (object, error) {
	// Registering the image has the cloud check it. The server stores it under the cloud's
	// name, whatever name is requested. If that has a slash, the check call cannot find it,
	// and only a conflict shows that it exists.
	image := r.Shape.Image
	err := c.ensureResource(ctx, "image", "?action=registerWithId", image, site.Connection, object{"cspImageName": image})
	if err != nil && !hasMessage(err, "already exists") {
		return nil, fmt.Errorf("image %s: %w", image, err)
	}
	// Clouds' names for specs have dots and underscores, which the server's may not.
	spec := fmt.Sprintf("spec-%.8x", sha256.Sum256([]byte(site.Connection+"\n"+r.Shape.Spec)))
	if err := c.ensureResource(ctx, "spec", "", spec, site.Connection, object{"cspSpecName": r.Shape.Spec}); err != nil {
		return nil, fmt.Errorf("spec %s: %w", r.Shape.Spec, err)
	}
	return object{
		"name": r.Machine, "nodeGroupSize": 1, "label": map[string]string{templateLabel: r.Template},
		"connectionName": site.Connection, "specId": spec, "rootDiskSize": r.Shape.DiskSize,
		"vNetId": site.Name, "subnetId": site.Name, "securityGroupIds": []string{site.Name}, "sshKeyId": site.Name,
		// The server requires an imageId, but finds by it only the images of its own catalogue.
		"imageId": image, "cspImageName": image,
	}, nil
}
