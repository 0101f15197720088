//go:build linux

package lab

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/planrun/planrun/internal/sandbox"
)

// Files is a read-only folder on every host, made by tools/lab/files:
//
//	VERSION/bin/       kubeadm, kubelet and kubectl
//	VERSION/images/    an archive of each image that this kubeadm expects
//	images/            an archive of each image below
const Files = "/opt/lab"

// The versions of Kubernetes in Files.
const (
	OldVersion = "v1.33.4"
	NewVersion = "v1.34.3"
)

// The images that ImportImages provides.
const (
	BusyboxImage = "lab.invalid/busybox:1"
	// WireGuardImage stands in for wg-easy as the WireGuard taskserv's image.
	WireGuardImage = "lab.invalid/wireguard:1"
	// PostgresImage is conda-forge's PostgreSQL, laid out as the official image is.
	PostgresImage = "lab.invalid/postgres:1"
)

// ImportImages lets pods on the host use the images.
func (h *Host) ImportImages(ctx context.Context, images ...string) error {
	for _, image := range images {
		name, _, _ := strings.Cut(path.Base(image), ":")
		if _, err := h.Run(ctx, "ctr --namespace k8s.io images import "+Files+"/images/"+name+".tar"); err != nil {
			return err
		}
	}
	return nil
}

// cached returns a path in the lab's part of the project's cache.
func cached(name string) (string, error) {
	tools, err := sandbox.ToolsDir()
	return filepath.Join(filepath.Dir(tools), "lab", name), err
}

// built finds a folder that tools/lab/build made.
func built(name string) (string, error) {
	link, err := cached(name)
	if err != nil {
		return "", err
	}
	dir, err := filepath.EvalSymlinks(link)
	if err != nil {
		return "", fmt.Errorf("%w: run the tests with `make e2e`, which builds it", err)
	}
	return dir, nil
}
