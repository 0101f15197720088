package cluster_test

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/internal/cluster/server"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/secret"
)

const (
	token     = "a-token-for-tests"
	oneWorker = `{"worker": [{"connection": "any", "count": 1, "spec": "t3.large", "rootDisk": {"type": "default", "size": "default"}}]}`
)

// A front is a fixture's cluster, served on loopback.
type front struct {
	*fixture
	// base is the URL of the API, and nodes that of the cluster's nodes.
	base, nodes string
	stop        func()
}

// An answer has the fields of any reply that the tests look at.
type answer struct {
	status  int
	Message string
	Status  struct{ Phase string }
	Items   []struct {
		Name, Role, Spec, CSP, Phase, CreatedTime string
		Added                                     bool
	}
}

func (f *fixture) serve() *front {
	f.t.Helper()
	ctx, cancel := context.WithCancel(f.t.Context())
	s, err := server.New(ctx, server.Options{
		Token: token, Mask: &secret.Mask{}, Show: func(topology.Plan) {}, Log: func(line string) { f.t.Log(line) },
		Open: func(context.Context) (*cluster.Cluster, error) { return f.tryOpen() },
	})
	f.must(err)
	listener, url, err := server.Endpoint{Address: "127.0.0.1:0"}.Listen()
	f.must(err)
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx, listener) }()
	stop := sync.OnceFunc(func() {
		cancel()
		f.must(<-done)
	})
	f.t.Cleanup(stop)
	return &front{fixture: f, base: url, nodes: url + s.Path() + "/nodes", stop: stop}
}

// send takes headers as pairs of name and value. A request that fails has the status 0.
func send(ctx context.Context, method, url, body string, headers ...string) (a answer) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return answer{Message: err.Error()}
	}
	request.Header.Set("Authorization", "Bearer "+token)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{Message: err.Error()}
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&a); err != nil {
		a.Message = err.Error()
	}
	a.status = response.StatusCode
	return a
}

func (f *front) want(status int, message string, got answer) answer {
	f.t.Helper()
	if got.status != status || !strings.Contains(got.Message, message) {
		f.t.Fatalf("got %+v, want %d and %q", got, status, message)
	}
	return got
}

func (f *front) get(url string) answer { return send(f.t.Context(), http.MethodGet, url, "") }

func (f *front) post(body string, headers ...string) answer {
	return send(f.t.Context(), http.MethodPost, f.nodes, body, headers...)
}

func (f *front) delete(machine string) answer {
	return send(f.t.Context(), http.MethodDelete, f.nodes+"/"+f.name+"-"+machine, "")
}

// listed has a line for each node of a reply, with a + if it was added.
func (f *front) listed(got answer) string {
	f.t.Helper()
	var lines []string
	for _, node := range f.want(http.StatusOK, "", got).Items {
		line := strings.TrimPrefix(node.Name, f.name+"-") + " " + node.Phase
		if node.Added {
			line += " +"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func (f *front) wantListed(got answer, want string) {
	f.t.Helper()
	if listed := f.listed(got); listed != want {
		f.t.Fatalf("the nodes are %q, want %q", listed, want)
	}
}

// sendHeld returns once the host is held in the operation. Its result comes when the request ends.
func (f *front) sendHeld(host int, operation string, request func() answer) <-chan answer {
	f.t.Helper()
	f.hosts[host].Write("hold-"+operation, "")
	done := make(chan answer, 1)
	go func() { done <- request() }()
	f.until(func() bool {
		if len(done) > 0 {
			f.t.Fatalf("the request ended early: %+v", <-done)
		}
		return strings.Contains(f.hosts[host].Read("log"), operation)
	})
	return done
}

func (f *front) until(holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(f.options.Timeout); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatal("what the test waits for did not happen")
		}
	}
}

// settled waits until no change runs or is left to finish.
func (f *front) settled() {
	f.t.Helper()
	f.until(func() bool { return f.get(strings.TrimSuffix(f.nodes, "/nodes")).Status.Phase == "Provisioned" })
}
