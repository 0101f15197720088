//go:build linux

package lab

import (
	"archive/tar"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/planrun/planrun/internal/source/sourcetest"
)

// A Registry is a real docker-registry that hosts can pull from.
type Registry struct{ url string }

// NewRegistry starts a registry with the images whose archives, in Files, match the patterns.
func (l *Lab) NewRegistry(t testing.TB, patterns ...string) Registry {
	t.Helper()
	address := sourcetest.NewRegistry(t, false).Host
	for _, pattern := range patterns {
		archives, _ := filepath.Glob(filepath.Join(l.LocalFiles, pattern))
		if archives == nil {
			t.Fatalf("the lab has no %s", pattern)
		}
		for _, archive := range archives {
			if err := push(t.Context(), archive, address); err != nil {
				t.Fatalf("push %s: %v", archive, err)
			}
		}
	}
	// The registry listens on loopback, which hosts do not reach.
	listener, err := net.Listen("tcp", Gateway+":0")
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address}))
	front.Listener.Close()
	front.Listener = listener
	front.Start()
	t.Cleanup(front.Close)
	return Registry{front.URL}
}

// push sends an archive of tools/lab/image.bash, under its own name less the registry's.
func push(ctx context.Context, archive, registry string) error {
	files, err := readArchive(archive)
	if err != nil {
		return err
	}
	var images []struct{ RepoTags []string }
	if err := json.Unmarshal(files["manifest.json"], &images); err != nil {
		return err
	}
	_, name, _ := strings.Cut(images[0].RepoTags[0], "/")
	repository, err := remote.NewRepository(registry + "/" + name)
	if err != nil {
		return err
	}
	repository.PlainHTTP = true
	config, err := oras.PushBytes(ctx, repository, ocispec.MediaTypeImageConfig, files["config.json"])
	if err != nil {
		return err
	}
	layer, err := oras.PushBytes(ctx, repository, ocispec.MediaTypeImageLayer, files["layer.tar"])
	if err != nil {
		return err
	}
	manifest, err := oras.PackManifest(ctx, repository, oras.PackManifestVersion1_1, "",
		oras.PackManifestOptions{ConfigDescriptor: &config, Layers: []ocispec.Descriptor{layer}})
	if err != nil {
		return err
	}
	return repository.Tag(ctx, manifest, repository.Reference.Reference)
}

func readArchive(path string) (map[string][]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	files := map[string][]byte{}
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if err == io.EOF {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		files[header.Name] = make([]byte, header.Size)
		if _, err := io.ReadFull(archive, files[header.Name]); err != nil {
			return nil, err
		}
	}
}

// mirrored is what Kubernetes' manual has a user write, and a mirror. So containerd
// looks for CNI plugins in /opt/cni/bin, where Debian puts none.
const mirrored = `version = 2
[plugins.'io.containerd.grpc.v1.cri']
  sandbox_image = 'registry.k8s.io/pause:3.10.1'
  containerd.runtimes.runc = { runtime_type = 'io.containerd.runc.v2', options = { SystemdCgroup = true } }
  registry.mirrors.'*'.endpoint = ['%s']
`

// PullFrom gives the host a containerd configuration of its user's own, which takes every
// image from the registry. It suits NewVersion.
func (h *Host) PullFrom(ctx context.Context, registry Registry) error {
	_, err := h.feed(ctx, "cat >/etc/containerd/config.toml && systemctl restart containerd", fmt.Sprintf(mirrored, registry.url))
	return err
}
