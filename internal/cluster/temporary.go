package cluster

import (
	"context"
	"os"
	"path/filepath"

	"github.com/planrun/planrun/internal/private"
)

// TemporaryKubeconfig writes the cluster's kubeconfig to a private file, for as long as a command needs it.
func (c *Cluster) TemporaryKubeconfig(ctx context.Context) (path string, remove func(), err error) {
	content, err := c.Kubeconfig(ctx)
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp("", "planrun-")
	if err != nil {
		return "", nil, err
	}
	path, remove = filepath.Join(dir, "kubeconfig"), func() { _ = os.RemoveAll(dir) }
	if err := private.Write(path, content); err != nil {
		remove()
		return "", nil, err
	}
	return path, remove, nil
}
