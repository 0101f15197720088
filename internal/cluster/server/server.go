// Package server lists, adds and removes a cluster's nodes over HTTP, with the routes of
// CB-Ladybug. docs/openapi.yaml describes them.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/planrun/planrun/internal/cluster"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/secret"
)

// DefaultAddress has CB-Ladybug's port.
const DefaultAddress = "127.0.0.1:1470"

// The limits on clients. None bounds the change itself, which may take many minutes.
const (
	maxConnections = 256
	maxHeaderBytes = 16 << 10
	// readTimeout is for a whole request, and replyTimeout starts once its reply is ready.
	readTimeout  = 10 * time.Second
	replyTimeout = 10 * time.Second
	idleTimeout  = time.Minute
)

// An Endpoint is where and how a server listens.
type Endpoint struct {
	Address string
	// CertFile and KeyFile are in PEM. Without them there is no TLS.
	CertFile, KeyFile string
	// Insecure allows an address beyond loopback without TLS.
	Insecure bool
}

// Listen opens the endpoint, and returns its URL.
func (e Endpoint) Listen() (_ net.Listener, url string, err error) {
	address, err := e.resolve()
	if err != nil {
		return nil, "", err
	}
	var certificate tls.Certificate
	if e.CertFile != "" {
		if certificate, err = tls.LoadX509KeyPair(e.CertFile, e.KeyFile); err != nil {
			return nil, "", fmt.Errorf("%s and %s: %w", e.CertFile, e.KeyFile, err)
		}
	}
	socket, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, "", err
	}
	listener, scheme := netutil.LimitListener(socket, maxConnections), "http"
	if e.CertFile != "" {
		listener, scheme = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https"
	}
	return listener, scheme + "://" + socket.Addr().String() + basePath, nil
}

// resolve judges the address that would be bound, since a name may lead anywhere.
func (e Endpoint) resolve() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", e.Address)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--listen needs HOST:PORT: %w", err)
	case (e.CertFile == "") != (e.KeyFile == ""):
		return nil, errors.New("--tls-cert and --tls-key go together")
	case !address.IP.IsLoopback() && e.CertFile == "" && !e.Insecure:
		return nil, fmt.Errorf("%q is not on loopback, so the token would cross the network in the clear: pass --tls-cert and --tls-key, or --insecure-http", e.Address)
	}
	return address, nil
}

// Options are what a server works with.
type Options struct {
	// Token is the bearer token. If it is empty, no request is let in.
	Token string
	// Open reads the cluster's file anew. The server closes what it returns.
	Open func(context.Context) (*cluster.Cluster, error)
	// Show receives each plan before it runs, and Log a line for each change that was asked for.
	Show func(topology.Plan)
	Log  func(string)
	// Mask hides secrets in replies and in the log.
	Mask *secret.Mask
}

// A Server serves one cluster.
type Server struct {
	Options
	name, namespace string
	view            view
	background      sync.WaitGroup
}

// New checks the cluster's file. It contacts nothing.
func New(ctx context.Context, options Options) (*Server, error) {
	c, err := options.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	inventory, err := c.Recorded()
	s := &Server{Options: options, name: c.Name, namespace: namespaceOf(inventory)}
	s.view.recorded, s.view.open, s.view.background = c.Recorded, s.open, &s.background
	return s, err
}

// Path is the cluster's, from the URL that [Endpoint.Listen] returns.
func (s *Server) Path() string { return "/ns/" + s.namespace + "/clusters/" + s.name }

func (s *Server) open(ctx context.Context) (*cluster.Cluster, error) {
	c, err := s.Open(ctx)
	if err == nil && c.Name != s.name {
		c.Close()
		return nil, fmt.Errorf("the file now declares %s, and this server is for %s: start it again", c.Name, s.name)
	}
	return c, err
}

// Serve answers until ctx ends. That also stops any change, which the next server finishes.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	server := &http.Server{Handler: s.handler(ctx), ReadTimeout: readTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes}
	s.background.Go(func() { s.finishEarlierChange(ctx) })
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	stop()
	// Every handler ends soon: its work is cancelled, and its client has deadlines.
	err = errors.Join(err, server.Shutdown(context.WithoutCancel(ctx)))
	s.background.Wait()
	return err
}
