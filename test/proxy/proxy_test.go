package proxy_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/test/proxy"
)

func TestMain(m *testing.M) { os.Exit(sandboxtest.Main(m)) }

// A fixture reaches one namespace's ConfigMaps both ways.
type fixture struct {
	*proxy.Proxy
	namespace       string
	proxied, direct dynamic.ResourceInterface
}

func newFixture(t *testing.T, opts proxy.Options) fixture {
	t.Helper()
	config, namespace := sandboxtest.Shared(t).Config, sandboxtest.CreateNamespace(t)
	p, err := proxy.Start(config, opts)
	must(t, err)
	t.Cleanup(func() { must(t, p.Stop()) })
	configMaps := func(config *rest.Config) dynamic.ResourceInterface {
		return dynamic.NewForConfigOrDie(config).Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace(namespace)
	}
	return fixture{Proxy: p, namespace: namespace, proxied: configMaps(p.Config), direct: configMaps(config)}
}

func create(ctx context.Context, client dynamic.ResourceInterface, name string, dryRun ...string) error {
	object := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name}}
	_, err := client.Create(ctx, &unstructured.Unstructured{Object: object}, metav1.CreateOptions{DryRun: dryRun})
	return err
}

func (f fixture) stored(ctx context.Context, name string) bool {
	_, err := f.direct.Get(ctx, name, metav1.GetOptions{})
	return err == nil
}

func (f fixture) kubectl(t *testing.T, env string, args ...string) string {
	t.Helper()
	args = append([]string{"--kubeconfig", f.Kubeconfig, "--cache-dir", t.TempDir(), "-n", f.namespace}, args...)
	cmd := exec.CommandContext(t.Context(), "kubectl", args...)
	cmd.Env = append(os.Environ(), env)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRequestsAreRecordedAndOnlyRealWritesNumbered(t *testing.T) {
	f, ctx := newFixture(t, proxy.Options{}), t.Context()
	must(t, create(ctx, f.proxied, "a", metav1.DryRunAll))
	must(t, create(ctx, f.proxied, "a"))
	_, err := f.proxied.Get(ctx, "a", metav1.GetOptions{})
	must(t, err)
	events, err := f.proxied.Watch(ctx, metav1.ListOptions{})
	must(t, err)
	events.Stop()
	must(t, f.proxied.Delete(ctx, "a", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
	must(t, f.proxied.Delete(ctx, "a", metav1.DeleteOptions{}))

	var got []string
	var numbers []int
	for _, r := range f.Requests() {
		got = append(got, strings.Replace(r.String(), "/api/v1/namespaces/"+f.namespace+"/", "", 1))
		numbers = append(numbers, r.WriteNumber)
	}
	want := []string{
		"POST configmaps (dry run)", "POST configmaps", "GET configmaps/a",
		"WATCH configmaps", "DELETE configmaps/a (dry run)", "DELETE configmaps/a",
	}
	if diff := cmp.Diff(want, got) + cmp.Diff([]int{0, 1, 0, 0, 0, 2}, numbers); diff != "" {
		t.Error(diff)
	}

	f.Forget()
	must(t, create(ctx, f.proxied, "b"))
	if writes := f.Writes(); len(writes) != 1 || writes[0].WriteNumber != 1 {
		t.Errorf("writes after Forget = %+v", writes)
	}
}

func TestItSpeaksHTTP2AndAddsNoCredentials(t *testing.T) {
	f := newFixture(t, proxy.Options{})
	client, err := rest.HTTPClientFor(rest.AnonymousClientConfig(f.Config))
	must(t, err)
	resp, err := client.Get(f.Config.Host + "/api/v1/secrets")
	must(t, err)
	defer resp.Body.Close()
	if resp.ProtoMajor != 2 || resp.StatusCode != http.StatusForbidden {
		t.Errorf("got %s %s, want HTTP/2 403", resp.Proto, resp.Status)
	}
}

func TestLatencyIsAddedToEachRoundTrip(t *testing.T) {
	f, start := newFixture(t, proxy.Options{Latency: 200 * time.Millisecond}), time.Now()
	must(t, create(t.Context(), f.proxied, "a"))
	must(t, create(t.Context(), f.proxied, "b"))
	if took := time.Since(start); took < 400*time.Millisecond {
		t.Errorf("two round trips took %v", took)
	}
}

func TestWatchesStreamUntilTheyAreCut(t *testing.T) {
	f := newFixture(t, proxy.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	events, err := f.proxied.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=a"})
	must(t, err)
	must(t, create(ctx, f.direct, "a"))
	if event := <-events.ResultChan(); event.Type != watch.Added {
		t.Fatalf("first event = %v", event)
	}
	if cut := f.CutWatches(); cut != 1 {
		t.Errorf("cut %d watches, want 1", cut)
	}
	for event := range events.ResultChan() {
		if event.Type != watch.Error {
			t.Errorf("event after the cut = %v", event)
		}
	}
	must(t, ctx.Err())
	must(t, create(ctx, f.proxied, "b"))
}

func TestExecWorksThroughTheKubeconfigAndIsNoWrite(t *testing.T) {
	f := newFixture(t, proxy.Options{})
	f.kubectl(t, "", "run", "p", "--image=app")
	f.Forget()
	f.kubectl(t, "", "wait", "pod/p", "--for=condition=Ready", "--timeout=1m")
	f.kubectl(t, "", "auth", "can-i", "get", "pods")
	for _, env := range []string{"KUBECTL_REMOTE_COMMAND_WEBSOCKETS=true", "KUBECTL_REMOTE_COMMAND_WEBSOCKETS=false"} {
		if out := f.kubectl(t, env, "exec", "p", "--", "date"); !strings.Contains(out, "simulated: date") {
			t.Errorf("with %s, exec printed %q", env, out)
		}
	}
	if writes := f.Writes(); len(writes) != 0 {
		t.Errorf("writes = %v", writes)
	}
}

func TestStopEndsHeldRequestsAndRemovesTheKubeconfig(t *testing.T) {
	held := make(chan struct{})
	f := newFixture(t, proxy.Options{Hook: func(proxy.Request) proxy.Verdict {
		close(held)
		return proxy.Hold(nil)
	}})
	result := make(chan error)
	go func() { result <- create(t.Context(), f.proxied, "a") }()
	<-held
	must(t, f.Stop())
	if err := <-result; err == nil || f.stored(t.Context(), "a") {
		t.Errorf("the held request went through: %v", err)
	}
	if _, err := os.Stat(f.Kubeconfig); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the kubeconfig remains: %v", err)
	}
}
