//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/node"
	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/test/lab"
)

// A k3sBackend is what the stand-in's servers share: a real API server, etcd's
// membership, and a site to download releases from.
type k3sBackend struct {
	*site
	url    string
	client *kube.Client

	mu      sync.Mutex
	founded bool
	members []etcdMember
	faults  []string
}

// An etcdMember is as etcd's JSON gateway lists it. k3s names it after its Node, with a suffix.
type etcdMember struct {
	ID       string   `json:"ID"`
	Name     string   `json:"name"`
	PeerURLs []string `json:"peerURLs"`
}

const memberSuffix = "-0123abcd"

func (m etcdMember) node() string { return strings.TrimSuffix(m.Name, memberSuffix) }

func startK3sBackend(s *site) *k3sBackend {
	box, err := sandbox.Start(s.t.Context(), sandbox.Options{})
	s.must(err)
	s.t.Cleanup(func() { _ = box.Stop() })
	listener, err := net.Listen("tcp", lab.Gateway+":0")
	s.must(err)
	b := &k3sBackend{site: s, url: "http://" + listener.Addr().String()}
	b.client, err = kube.New(box.Config)
	s.must(err)
	b.release()

	address, err := url.Parse(box.Config.Host)
	s.must(err)
	api := httputil.NewSingleHostReverseProxy(address)
	api.Transport, err = rest.TransportFor(box.Config)
	s.must(err)
	mux := http.NewServeMux()
	mux.Handle("/", api)
	mux.Handle("/files/", http.FileServer(http.Dir(s.dir)))
	mux.HandleFunc("/etcd/found", b.found)
	mux.HandleFunc("/etcd/add/{name}/{address}", b.add)
	mux.HandleFunc("POST /v3/cluster/member/{verb}", b.gateway)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	s.t.Cleanup(func() { _ = server.Close() })
	go b.removeMembers(s.t.Context())
	return b
}

// release builds the stand-in's two versions.
func (b *k3sBackend) release() {
	for _, version := range []string{oldK3s, newK3s} {
		flags := fmt.Sprintf("-s -X main.version=%s -X main.backend=%s -X main.kubectl=%s/%s/bin/kubectl", version, b.url, lab.Files, lab.NewVersion)
		build := exec.Command("go", "build", "-buildvcs=false", "-ldflags", flags, "-o", filepath.Join(b.dir, "files", version), "./testdata/k3s")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			b.t.Fatalf("building the stand-in: %v\n%s", err, out)
		}
	}
	script, err := os.ReadFile("testdata/k3s/install.sh")
	b.must(err)
	b.write("files/install.sh", strings.ReplaceAll(string(script), "RELEASES", b.url+"/files"))
	b.write("files/images.tar.zst", "images")
}

func (b *k3sBackend) found(http.ResponseWriter, *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.founded {
		b.faults = append(b.faults, "a second cluster was founded")
	}
	b.founded = true
}

// add takes one learner at a time, as etcd does.
func (b *k3sBackend) add(_ http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, member := range b.members {
		if live, _ := b.client.Get(r.Context(), kube.Nodes.Ref("", member.node())); !node.StatusOf(live).Ready {
			b.faults = append(b.faults, r.PathValue("name")+" joined while "+member.node()+" was not Ready")
		}
	}
	b.members = append(b.members, etcdMember{
		ID: fmt.Sprint(rand.Uint64()), Name: r.PathValue("name") + memberSuffix, PeerURLs: []string{"https://" + r.PathValue("address") + ":2380"},
	})
}

// gateway lists the members, less the one that a request to remove names.
func (b *k3sBackend) gateway(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var named etcdMember
	if json.NewDecoder(r.Body).Decode(&named) == nil && r.PathValue("verb") == "remove" {
		b.members = slices.DeleteFunc(b.members, func(member etcdMember) bool { return member.ID == named.ID })
	}
	_ = json.NewEncoder(w).Encode(map[string][]etcdMember{"members": b.members})
}

// removeMembers is k3s's controller for the annotation that removes a member.
func (b *k3sBackend) removeMembers(ctx context.Context) {
	const prefix = "etcd.k3s.cattle.io/"
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		nodes, _ := b.client.List(ctx, kube.Nodes, "", "")
		for _, object := range nodes {
			if name := kube.Annotation(object, prefix+"node-name"); name != "" && kube.Annotation(object, prefix+"remove") == "true" {
				b.mu.Lock()
				b.members = slices.DeleteFunc(b.members, func(member etcdMember) bool { return member.Name == name })
				b.mu.Unlock()
				annotations := map[string]any{prefix + "node-name": nil, prefix + "removed-node-name": name}
				_, _ = b.client.Merge(ctx, kube.Nodes.Ref("", object.GetName()), map[string]any{"metadata": map[string]any{"annotations": annotations}}, kube.Write{})
			}
		}
	}
}

func (b *k3sBackend) wantMembers(want ...string) {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	var got []string
	for _, member := range b.members {
		got = append(got, member.node())
	}
	if !slices.Equal(got, want) || b.faults != nil {
		b.t.Fatalf("etcd's members are %q, want %q; faults: %q", got, want, b.faults)
	}
}

// balance makes the gateway a load balancer for one server, until the step ends.
func (b *k3sBackend) balance(server string) {
	listener, err := net.Listen("tcp", lab.Gateway+":6443")
	b.must(err)
	b.t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", server+":6443"); err == nil {
				go pipe(near, far)
				go pipe(far, near)
			}
		}
	}()
}
