package cluster_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/sandbox/kubeconfig"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/ssh"
	"github.com/planrun/planrun/internal/ssh/sshtest"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/tumblebug/tumblebugtest"
)

func TestMain(m *testing.M) {
	// Parallel tests cannot set variables themselves.
	for name, value := range map[string]string{"USERNAME": tumblebugtest.Username, "PASSWORD": tumblebugtest.Password, "TOKEN": ""} {
		_ = os.Setenv("PLANRUN_TUMBLEBUG_"+name, value) // it fails only on a bad name
	}
	os.Exit(sandboxtest.Main(m))
}

// A fixture is a cluster of the toy distribution: real sshd hosts on loopback,
// and a real API server that answers only while enough of them are serving.
type fixture struct {
	t         *testing.T
	name, dir string
	ssh       *sshtest.Client
	kube      *kube.Client
	admin     *rest.Config
	options   cluster.Options
	quorum    atomic.Int32
	// common is the lines of cluster.ncl that stay the same.
	common string

	mu    sync.Mutex
	hosts []*sshtest.Server
}

func newFixture(t *testing.T, hosts int) *fixture {
	t.Parallel()
	return newIsolatedFixture(t, hosts)
}

// newIsolatedFixture is for a test whose objects would affect other tests' clusters.
func newIsolatedFixture(t *testing.T, hosts int) *fixture {
	// The name is unique, because all tests keep their Nodes in one API server.
	f := &fixture{t: t, name: fmt.Sprintf("c%x", time.Now().UnixNano()), dir: t.TempDir(), ssh: sshtest.NewClient(t)}
	f.options.SSH, f.options.Timeout = ssh.Options{ConfigFile: f.ssh.ConfigFile}, 2*time.Minute
	f.quorum.Store(1)
	config := sandboxtest.Shared(t).Config
	var err error
	f.kube, err = kube.New(config)
	f.must(err)
	f.admin = rest.CopyConfig(config)
	f.admin.Host = f.gate(config.Host, func() bool { return f.serving() >= f.quorum.Load() })
	toy, err := filepath.Abs("testdata/toy")
	f.must(err)
	f.common = fmt.Sprintf("name = %q, version | default = \"v1.33.0\", class.distribution = %q,\n", f.name, toy)
	for i := range hosts {
		host := f.setUpHost(f.ssh.Host())
		f.common += fmt.Sprintf("hosts.h%d = { address = \"127.0.0.1\", port = %d, user = %q, node_ip | default = \"192.0.2.%[1]d\" },\n", i+1, host.Port, host.User)
	}
	return f
}

func (f *fixture) writeKubeconfig(host *sshtest.Server) {
	if err := kubeconfig.Write(filepath.Join(host.Dir, "admin.conf"), f.admin); err != nil {
		f.t.Error(err)
	}
}

func (f *fixture) setUpHost(host *sshtest.Server) *sshtest.Server {
	f.writeKubeconfig(host)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hosts = append(f.hosts, host)
	return host
}

// gate returns a URL that leads to the server while it is open.
func (f *fixture) gate(server string, open func() bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	f.t.Cleanup(func() { _ = listener.Close() })
	// Connections outlive a run, in client-go's cache, so each read checks.
	pipe := func(to, from net.Conn) {
		defer to.Close()
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if err != nil || !open() {
				return
			}
			_, _ = to.Write(buffer[:n])
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", strings.TrimPrefix(server, "https://")); err == nil {
				go pipe(near, far)
				go pipe(far, near)
			}
		}
	}()
	return "https://" + listener.Addr().String()
}

func (f *fixture) serving() (count int32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, host := range f.hosts {
		if _, err := os.Stat(filepath.Join(host.Dir, "serving")); err == nil {
			count++
		}
	}
	return count
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) wantError(err error, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			f.t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func (f *fixture) file() string { return filepath.Join(f.dir, "cluster.ncl") }

func (f *fixture) stateFile(name string) string {
	return filepath.Join(f.dir, ".planrun", f.name, name)
}

func (f *fixture) declare(fields string) {
	f.must(os.WriteFile(f.file(), []byte("{\n"+f.common+fields+"\n}"), 0o600))
}

func (f *fixture) tryOpen() (*cluster.Cluster, error) {
	mask := &secret.Mask{}
	program, err := nickel.Find("", mask)
	f.must(err)
	return cluster.Open(f.t.Context(), taskserv.Loader{Nickel: program, Mask: mask}, f.file(), f.options)
}

// open is a new run of planrun.
func (f *fixture) open() *cluster.Cluster {
	f.t.Helper()
	c, err := f.tryOpen()
	f.must(err)
	f.t.Cleanup(c.Close)
	return c
}

func (f *fixture) tryApply(ctx context.Context) error {
	f.t.Helper()
	_, err := f.open().Apply(ctx, func(topology.Plan) {})
	return err
}

// tryApplyBriefly is for an apply that is meant to run into its timeout.
func (f *fixture) tryApplyBriefly() error {
	f.t.Helper()
	defer func(patience time.Duration) { f.options.Timeout = patience }(f.options.Timeout)
	f.options.Timeout = 5 * time.Second
	return f.tryApply(f.t.Context())
}

// apply also makes sure that nothing is left for a second apply.
func (f *fixture) apply() {
	f.t.Helper()
	f.must(f.tryApply(f.t.Context()))
	if plan, err := f.open().Plan(f.t.Context()); err != nil || len(plan.Stages) > 0 {
		f.t.Fatalf("after apply, got error %v and the plan\n%s", err, plan)
	}
}

// applyUntil runs an apply up to the first event that matches, and cancels it there.
func (f *fixture) applyUntil(matches func(engine.Event) bool) error {
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	defer func() { f.options.Report = nil }()
	f.options.Report = func(event engine.Event) {
		if ctx.Err() == nil && matches(event) {
			cancel()
		}
	}
	return f.tryApply(ctx)
}

// wantLog compares what the toy did on each host since the last call.
func (f *fixture) wantLog(want ...string) {
	f.t.Helper()
	var got []string
	for _, host := range f.hosts {
		got = append(got, strings.NewReplacer(f.name+"-", "", "\n", ", ").Replace(strings.TrimSpace(host.Read("log"))))
		f.remove(host, "log")
	}
	if want != nil && !slices.Equal(got, want) {
		f.t.Errorf("the hosts ran\n%q, want\n%q", got, want)
	}
}

func (f *fixture) wantNodes(want ...string) {
	f.t.Helper()
	nodes, err := f.kube.List(f.t.Context(), kube.Nodes, "", "")
	f.must(err)
	var got []string
	for _, node := range nodes {
		if name, ours := strings.CutPrefix(node.GetName(), f.name+"-"); ours {
			got = append(got, name)
		}
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("the Nodes are %q, want %q", got, want)
	}
}

func (f *fixture) remove(host *sshtest.Server, names ...string) {
	for _, name := range names {
		f.must(os.RemoveAll(filepath.Join(host.Dir, name)))
	}
}

func (f *fixture) wipe(host *sshtest.Server) { f.remove(host, "planrun", "installed", "serving") }

func (f *fixture) loseState() { f.must(os.RemoveAll(filepath.Join(f.dir, ".planrun"))) }

// keepState returns a function that brings back the state as it is now, as another checkout would have it.
func (f *fixture) keepState() (restore func()) {
	content, err := os.ReadFile(f.stateFile("state.json"))
	f.must(err)
	return func() { f.must(os.WriteFile(f.stateFile("state.json"), content, 0o600)) }
}

func (f *fixture) tryDestroy() error {
	f.t.Helper()
	return f.open().Destroy(f.t.Context(), func(topology.Plan) error { return nil })
}

func (f *fixture) notReady(machine string) { f.setReady(machine, "Unknown") }

func (f *fixture) setReady(machine, status string) {
	patch := map[string]any{"status": map[string]any{"conditions": []any{map[string]any{"type": "Ready", "status": status}}}}
	_, err := f.kube.Merge(f.t.Context(), kube.Nodes.Ref("", f.name+"-"+machine), patch, kube.Write{Subresource: "status"})
	f.must(err)
}

func (f *fixture) status() cluster.Status {
	f.t.Helper()
	status, err := f.open().Status(f.t.Context())
	f.must(err)
	return status
}
