package cluster

import (
	"context"
	"slices"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
)

// anyNode is the key for a volume whose Node is unknown.
const anyNode = ""

// findProtected returns the protected claims whose volumes are on each Node's disks.
func findProtected(ctx context.Context, client *kube.Client, nodes []*kube.Object) (map[string][]string, error) {
	volumes, err := node.ProtectedVolumes(ctx, client)
	if err != nil {
		return nil, err
	}
	protected := map[string][]string{}
	for _, volume := range volumes {
		names := volume.AffinityNodes(nodes)
		if volume.IsLocalWithoutAffinity() {
			if names, err = usedOn(ctx, client, volume); err != nil {
				return nil, err
			}
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			protected[name] = append(protected[name], volume.Claim.Namespace+"/"+volume.Claim.Name)
		}
	}
	return protected, nil
}

// usedOn returns the Nodes of the pods that mount a volume, or else anyNode.
func usedOn(ctx context.Context, client *kube.Client, volume node.Volume) (names []string, err error) {
	pods, err := client.List(ctx, kube.Pods, volume.Claim.Namespace, "")
	for _, pod := range pods {
		if name := kube.Field[string](pod, "spec", "nodeName"); name != "" && volume.MountedBy(pod) {
			names = append(names, name)
		}
	}
	if names == nil {
		names = []string{anyNode}
	}
	return names, err
}
