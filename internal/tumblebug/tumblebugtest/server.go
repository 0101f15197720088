// Package tumblebugtest is a double of CB-Tumblebug on loopback. It follows the
// real v0.13, oddities included, where that differs from its OpenAPI file.
// It shares no code with the client, so that they cannot share a mistake.
package tumblebugtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"sync"
	"testing"

	"golang.org/x/time/rate"
)

// What the server accepts.
const (
	Username   = "operator"
	Password   = "tumble-s3cret"
	Connection = "lab-local"
	// LaxConnection is a cloud, like OpenStack, for whose networks the server has no rules.
	LaxConnection = "lax-local"
)

// A Cloud supplies the server's VMs. With none, a VM is only an address on loopback.
type Cloud struct {
	// Boot starts a VM that lets in the key, a line of authorized_keys, and returns where its sshd is.
	Boot    func(ctx context.Context, id, authorizedKey string) (netip.AddrPort, error)
	Destroy func(id string) error
	// User is the account on every VM, whatever a request asks for. The real one is cb-user, the default.
	User string
}

// A Server is a running double.
type Server struct {
	URL string // ends in /tumblebug

	t     testing.TB
	cloud Cloud
	mux   *http.ServeMux

	// mu is held by every handler, except while it waits for the cloud.
	mu         sync.Mutex
	requests   *rate.Limiter
	listings   *rate.Limiter
	namespaces map[string]*namespace
	machines   map[*node]bool // what runs on the cloud, whether or not it is on record
	booted     int
	faults
}

type namespace struct {
	resources map[resourceID]*resource
	infras    map[string]*infra
}

// New starts a server, and stops it when the test ends.
func New(t testing.TB, cloud Cloud) *Server {
	s := &Server{
		t: t, cloud: cloud, mux: http.NewServeMux(),
		requests: rate.NewLimiter(50, 50), listings: rate.NewLimiter(2, 2),
		namespaces: map[string]*namespace{}, machines: map[*node]bool{},
		faults: faults{pending: map[Call][]Fault{}, served: map[Call]int{}},
	}
	s.route(CreateNamespace, s.createNamespace)
	s.route("GET /ns/{ns}", func(r request) reply { return ok(object{"id": r.PathValue("ns")}) })
	s.route(CheckResource, s.checkResource)
	s.route(CreateResource, s.createResource)
	s.route(GetResource, s.getResource)
	s.route(DeleteResource, s.deleteResource)
	s.route(AddRules, s.changeRules)
	s.route(DeleteRules, s.changeRules)
	s.route(CheckInfra, s.checkInfra)
	s.route(CreateInfra, s.createInfra)
	s.route(GetInfra, s.getInfra)
	s.route(DeleteInfra, s.deleteInfra)
	s.route(CheckNode, s.checkNode)
	s.route(AddNode, s.addNode)
	s.route(GetNode, s.getNode)
	s.route(DeleteNode, s.deleteNode)

	server := httptest.NewServer(http.StripPrefix("/tumblebug", s.mux))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/tumblebug"
	return s
}

type (
	object  = map[string]any
	handler func(request) reply
)

type request struct {
	*http.Request
	*namespace
	content []byte
}

func (r request) decode(into any) bool { return json.Unmarshal(r.content, into) == nil }

type reply struct {
	status int
	body   any
}

func ok(body any) reply { return reply{http.StatusOK, body} }

func fail(status int, format string, args ...any) reply {
	return reply{status, object{"message": fmt.Sprintf(format, args...)}}
}

// serve makes the checks that all calls share, and then calls handle.
func (s *Server) serve(call Call, r request, handle handler) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.requests.Allow() || call == GetInfra && !s.listings.Allow() {
		s.throttled++
		return fail(http.StatusTooManyRequests, "rate limit exceeded")
	}
	if user, password, _ := r.BasicAuth(); user != Username || password != Password {
		return fail(http.StatusUnauthorized, "Unauthorized")
	}
	if r.namespace = s.namespaces[r.PathValue("ns")]; r.namespace == nil && call != CreateNamespace {
		return fail(http.StatusNotFound, "Not valid namespace")
	}
	s.served[call]++
	answer := handle(r)
	// The body may point into the records, so it is encoded under the lock.
	encoded, err := json.Marshal(answer.body)
	if err != nil {
		s.t.Errorf("%s: %v", call, err)
	}
	return reply{answer.status, json.RawMessage(encoded)}
}

var validName = regexp.MustCompile(`(?i)^[a-z]([-a-z0-9+]*[a-z0-9])?$`)

func (s *Server) createNamespace(r request) reply {
	var body struct{ Name string }
	switch {
	case !r.decode(&body) || !validName.MatchString(body.Name):
		return fail(http.StatusInternalServerError, "%s: The name must follow these rules", body.Name)
	case s.namespaces[body.Name] != nil:
		return fail(http.StatusInternalServerError, "CreateNs(); The namespace %s already exists.", body.Name)
	}
	s.namespaces[body.Name] = &namespace{resources: map[resourceID]*resource{}, infras: map[string]*infra{}}
	return ok(object{"id": body.Name})
}
