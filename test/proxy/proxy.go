// Package proxy stands between a client and an API server, on loopback, to
// record requests, add latency and inject faults. It serves tests and benchmarks.
package proxy

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/planrun/planrun/internal/sandbox/kubeconfig"
)

// Options adjust a proxy. The zero value passes everything on at once.
type Options struct {
	// Latency is added to each request, as a distant server's round trip is.
	Latency time.Duration
	// DateShift is added to the Date of each reply, as by a proxy whose clock is wrong.
	DateShift time.Duration
	// Hook decides each request's fate.
	Hook Hook
}

// A Proxy is a running HTTPS reverse proxy. Its methods may be called
// concurrently, and all but Stop from a hook too.
type Proxy struct {
	// Config and Kubeconfig, the path of a file, lead to the proxy. They carry
	// the upstream's token and impersonated user: the proxy adds neither.
	Config     *rest.Config
	Kubeconfig string

	upstream *upstream
	server   *httptest.Server
	latency  time.Duration
	life     context.Context // ends with Stop
	stop     context.CancelFunc

	mu       sync.Mutex
	hook     Hook
	requests []Request
	writes   int
	watches  map[*http.Request]context.CancelFunc
}

type connKey struct{}

// Start returns a proxy for the server of config.
func Start(config *rest.Config, opts Options) (*Proxy, error) {
	upstream, err := newUpstream(config)
	if err != nil {
		return nil, fmt.Errorf("start the proxy: %w", err)
	}
	upstream.dateShift = opts.DateShift
	dir, err := os.MkdirTemp("", "planrun-proxy-")
	if err != nil {
		return nil, fmt.Errorf("start the proxy: %w", err)
	}
	p := &Proxy{
		Kubeconfig: filepath.Join(dir, "kubeconfig"),
		upstream:   upstream,
		latency:    opts.Latency,
		hook:       opts.Hook,
		watches:    map[*http.Request]context.CancelFunc{},
	}
	p.life, p.stop = context.WithCancel(context.Background())

	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}} // upgrades need the second
	p.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.server.Config.BaseContext = func(net.Listener) context.Context { return p.life }
	p.server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	p.server.StartTLS()

	p.Config = rest.CopyConfig(config)
	p.Config.Host = p.server.URL
	p.Config.TLSClientConfig = rest.TLSClientConfig{
		CAData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw}),
	}
	if err := kubeconfig.Write(p.Kubeconfig, p.Config); err != nil {
		return nil, errors.Join(fmt.Errorf("start the proxy: %w", err), p.Stop())
	}
	return p, nil
}

// Stop ends every request, held ones included, and removes the kubeconfig file.
func (p *Proxy) Stop() error {
	p.stop()
	p.server.CloseClientConnections()
	p.server.Close()
	p.upstream.close()
	return os.RemoveAll(filepath.Dir(p.Kubeconfig))
}

// SetHook replaces the hook. With nil, every request passes.
func (p *Proxy) SetHook(hook Hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hook = hook
}

// Requests returns the requests so far, in order of arrival, whatever their fate.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Writes returns the real writes among the requests.
func (p *Proxy) Writes() []Request {
	return slices.DeleteFunc(p.Requests(), func(r Request) bool { return !r.Write })
}

// Forget empties the record of requests, and numbers writes from 1 again.
func (p *Proxy) Forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests, p.writes = nil, 0
}

// CutWatches breaks off every open watch, and returns how many there were.
func (p *Proxy) CutWatches() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	count := len(p.watches)
	for _, cut := range p.watches {
		cut()
	}
	clear(p.watches)
	return count
}
