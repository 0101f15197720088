//go:build linux

package lab

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// The reclaim policy is Delete, as a provisioner would have left it.
const volumeManifest = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: %q}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Delete
  local: {path: %q}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%q]}]
`

// AddVolume gives a cluster a local PersistentVolume of 1Gi on the host, which is
// the Node of that name. Any claim without a storage class can bind it.
func (h *Host) AddVolume(ctx context.Context, cluster dynamic.Interface, node string) error {
	name := node + "-" + rand.String(5)
	path := "/var/volumes/" + name
	if _, err := h.Run(ctx, "mkdir -p "+path); err != nil {
		return err
	}
	var volume unstructured.Unstructured
	if err := yaml.Unmarshal(fmt.Appendf(nil, volumeManifest, name, path, node), &volume); err != nil {
		return err
	}
	volumes := cluster.Resource(schema.GroupVersionResource{Version: "v1", Resource: "persistentvolumes"})
	_, err := volumes.Create(ctx, &volume, metav1.CreateOptions{})
	return err
}
