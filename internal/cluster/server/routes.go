package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/cluster"
)

// basePath is CB-Ladybug's. Clients may leave it out.
const basePath = "/mcks"

// An operation returns the body of its reply. ctx is the server's.
type operation func(ctx context.Context, r *http.Request) (any, error)

// A route is a path's operations, by method.
type route map[string]operation

func (s *Server) handler(ctx context.Context) http.Handler {
	const clusters = "/ns/{ns}/clusters"
	routes := map[string]route{
		clusters:                             {http.MethodGet: s.listClusters},
		clusters + "/{cluster}":              {http.MethodGet: s.getCluster},
		clusters + "/{cluster}/nodes":        {http.MethodGet: s.listNodes, http.MethodPost: s.addNodes},
		clusters + "/{cluster}/nodes/{node}": {http.MethodGet: s.getNode, http.MethodDelete: s.removeNode},
	}
	mux := http.NewServeMux()
	for _, base := range []string{basePath, ""} {
		mux.Handle(base+"/healthy", s.dispatch(ctx, route{http.MethodGet: healthy}))
		for path, route := range routes {
			mux.Handle(base+path, s.authorized(s.dispatch(ctx, route)))
		}
	}
	mux.Handle("/", s.authorized(func(w http.ResponseWriter, _ *http.Request) {
		s.fail(w, statusf(http.StatusNotFound, "there is no such route; the cluster is at %s", basePath+s.Path()))
	}))
	return mux
}

func (s *Server) authorized(next http.HandlerFunc) http.HandlerFunc {
	want := sha256.Sum256([]byte(s.Token)) // digests, so that the time taken does not tell its length
	return func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(token))
		if strings.EqualFold(scheme, "Bearer") && token != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1 {
			next(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.Header().Set("Connection", "close")
		// It is not masked, which would tell a stranger of a token that is one of its words.
		reply(w, http.StatusUnauthorized, statusf(http.StatusUnauthorized, "the request needs the header `Authorization: Bearer TOKEN`, with the server's token"))
	}
}

func (s *Server) dispatch(ctx context.Context, operations route) http.HandlerFunc {
	allowed := strings.Join(slices.Sorted(maps.Keys(operations)), ", ")
	return func(w http.ResponseWriter, r *http.Request) {
		operation := operations[r.Method]
		if operation == nil {
			w.Header().Set("Allow", allowed)
			s.fail(w, statusf(http.StatusMethodNotAllowed, "this route takes only %s", allowed))
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		switch body, err := operation(ctx, r); {
		case err == nil:
			reply(w, http.StatusOK, body)
		case ctx.Err() != nil:
			s.fail(w, statusf(http.StatusServiceUnavailable, "the server is stopping; it finishes any change that has begun when it is back"))
		default:
			s.fail(w, err)
		}
	}
}

func (s *Server) fail(w http.ResponseWriter, err error) {
	code := http.StatusInternalServerError
	if status, is := errors.AsType[status](err); is {
		code = status.Code
	} else if refusal, is := errors.AsType[*cluster.Refusal](err); is {
		code = map[cluster.RefusalCause]int{
			cluster.Invalid: http.StatusBadRequest, cluster.NoSuchMachine: http.StatusNotFound, cluster.KeyReused: http.StatusUnprocessableEntity,
			cluster.Busy: http.StatusConflict, cluster.Blocked: http.StatusConflict,
		}[refusal.Cause]
		if refusal.Cause == cluster.Busy {
			w.Header().Set("Retry-After", "10")
		}
	}
	reply(w, code, statusf(code, "%s", s.Mask.Text(err.Error())))
}

// reply ignores errors, which mean that the client has gone.
func reply(w http.ResponseWriter, code int, body any) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(replyTimeout))
	w.Header().Set("Cache-Control", "no-store")
	if text, is := body.(string); is {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, text)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func healthy(context.Context, *http.Request) (any, error) { return "ok\n", nil }

// find fails with the code if the request is for another namespace or cluster.
func (s *Server) find(r *http.Request, code int) error {
	if name := r.PathValue("cluster"); r.PathValue("ns") != s.namespace || name != "" && name != s.name {
		return statusf(code, "this server has only the cluster %s, in the namespace %s", s.name, s.namespace)
	}
	return nil
}

func (s *Server) describe(ctx context.Context, r *http.Request, codeIfUnknown int) (clusterBody, error) {
	if err := s.find(r, codeIfUnknown); err != nil {
		return clusterBody{}, err
	}
	inventory, err := s.view.read(ctx)
	inventory.Trouble = s.Mask.Text(inventory.Trouble)
	return newCluster(inventory), err
}

func (s *Server) listClusters(ctx context.Context, r *http.Request) (any, error) {
	c, err := s.describe(ctx, r, http.StatusBadRequest)
	return list[clusterBody]{Kind: "ClusterList", Items: []clusterBody{c}}, err
}

func (s *Server) getCluster(ctx context.Context, r *http.Request) (any, error) {
	return s.describe(ctx, r, http.StatusNotFound)
}

func (s *Server) listNodes(ctx context.Context, r *http.Request) (any, error) {
	c, err := s.describe(ctx, r, http.StatusBadRequest)
	return list[nodeBody]{Kind: "NodeList", Items: c.Nodes}, err
}

func (s *Server) getNode(ctx context.Context, r *http.Request) (any, error) {
	c, err := s.describe(ctx, r, http.StatusNotFound)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(c.Nodes, func(n nodeBody) bool { return n.Name == r.PathValue("node") }); i >= 0 {
		return c.Nodes[i], nil
	}
	return nil, statusf(http.StatusNotFound, "%s has no node %q", s.name, r.PathValue("node"))
}

func (s *Server) addNodes(ctx context.Context, r *http.Request) (any, error) {
	if err := s.find(r, http.StatusNotFound); err != nil {
		return nil, err
	}
	request, err := readRequest(r)
	if err == nil {
		err = s.change(ctx, "adding nodes for "+r.RemoteAddr, func(c *cluster.Cluster) error { return c.Add(ctx, request, s.Show) })
	}
	if err != nil {
		return nil, err
	}
	return s.listNodes(ctx, r)
}

func (s *Server) removeNode(ctx context.Context, r *http.Request) (any, error) {
	if err := s.find(r, http.StatusNotFound); err != nil {
		return nil, err
	}
	name := r.PathValue("node")
	err := s.change(ctx, fmt.Sprintf("removing %q for %s", name, r.RemoteAddr), func(c *cluster.Cluster) error { return c.Remove(ctx, name, s.Show) })
	return statusf(http.StatusOK, "%s has been removed", name), err
}
