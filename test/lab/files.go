//go:build linux

package lab

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/planrun/planrun/internal/sandbox"
)

// Files is a read-only folder on every host, made by tools/lab/files:
//
//	VERSION/bin/       kubeadm, kubelet and kubectl
//	VERSION/images/    an archive of each image that this kubeadm expects, but CoreDNS
//	images/            archives of BusyboxImage and WireGuardImage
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
)

// ImportImages lets pods on the host use BusyboxImage and WireGuardImage.
func (h *Host) ImportImages(ctx context.Context) error {
	_, err := h.Run(ctx, `for f in `+Files+`/images/*.tar; do ctr --namespace k8s.io images import "$f" || exit; done`)
	return err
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
