package kube

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	clienttransport "k8s.io/client-go/transport"
)

const (
	maxInFlight = 64
	// A webhook may hold a request for 30 seconds; a reply later than that is lost.
	replyTimeout = 40 * time.Second
	// A server that has never answered is more likely wrong or down than busy.
	firstReplyTimeout = 10 * time.Second
)

// A transport sends single attempts at requests to one server. An attempt
// passes three layers: [transport.send], client-go's authentication, and
// [transport.sendAuthenticated]. A login can take minutes, so the fence and the
// reply timeout are in the last layer, after it.
type transport struct {
	authenticate http.RoundTripper
	hasPlugin    bool // authentication may run a program or call an identity provider
	slots        chan struct{}
	contacted    atomic.Bool
	dateSkew     atomic.Int64 // the last Date header minus the local time, in nanoseconds
}

// An attempt is what the first and last layers share. client-go passes nothing
// but the request between them, so it travels in the request's context.
type attempt struct {
	fence         Fence
	authenticated atomic.Bool
	body          []byte // of the reply, unless that is a stream
}

type attemptKey struct{}

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func newTransport(config *rest.Config) (_ *transport, err error) {
	t := &transport{hasPlugin: config.ExecProvider != nil || config.AuthProvider != nil, slots: make(chan struct{}, maxInFlight)}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripperFunc(func(request *http.Request) (*http.Response, error) { return t.sendAuthenticated(next, request) })
	})
	if config.BearerTokenFile != "" && !t.hasPlugin {
		// By default client-go keeps a file's token for a minute, even after a 401.
		source := clienttransport.NewCachedFileTokenSource(config.BearerTokenFile)
		if _, err := source.Token(); err == nil {
			config.BearerToken, config.BearerTokenFile = "", ""
			config.Wrap(clienttransport.ResettableTokenSourceWrapTransport(source))
		}
	}
	t.authenticate, err = rest.TransportFor(config)
	return t, err
}

// send makes one attempt. It also returns the reply's body, unless that is a stream.
func (t *transport) send(request *http.Request, fence Fence) (response *http.Response, body []byte, err error) {
	ctx := request.Context()
	if !isStream(request) && !optionsOf(ctx).SkipQueue {
		select {
		case t.slots <- struct{}{}:
			defer func() { <-t.slots }()
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	current := &attempt{fence: fence}
	request = request.Clone(context.WithValue(ctx, attemptKey{}, current))
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	if t.hasPlugin {
		response, err = t.sendThroughPlugin(request, current)
	} else {
		response, err = t.authenticate.RoundTrip(request)
	}
	if err != nil {
		return nil, nil, err
	}
	return response, current.body, nil
}

// sendThroughPlugin returns when the request's context ends, although client-go
// goes on waiting for the plugin. The request is then never sent.
func (t *transport) sendThroughPlugin(request *http.Request, current *attempt) (*http.Response, error) {
	var response *http.Response
	done := make(chan error, 1)
	go func() {
		var err error
		response, err = t.authenticate.RoundTrip(request) //nolint:bodyclose // the caller gets it
		done <- err
	}()
	ctx := request.Context()
	select {
	case err := <-done:
		return response, err
	case <-ctx.Done():
		if !current.authenticated.Load() {
			return nil, fmt.Errorf("waiting for the kubeconfig's credential plugin: %w", ctx.Err())
		}
		return nil, ctx.Err()
	}
}

// sendAuthenticated reads all of a reply that is not a stream, so that a
// connection that breaks halfway is retried too.
func (t *transport) sendAuthenticated(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	current := ctx.Value(attemptKey{}).(*attempt)
	current.authenticated.Store(true)
	if current.fence != nil && request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") {
		if err := current.fence(ctx); err != nil {
			return nil, fenceError{err}
		}
	}
	if !isStream(request) {
		timeout := replyTimeout
		if !t.contacted.Load() {
			timeout = firstReplyTimeout
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}

	response, err := next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	t.contacted.Store(true)
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		t.dateSkew.Store(int64(time.Until(date)))
	}
	if isStream(request) && response.StatusCode == http.StatusOK {
		return response, nil
	}
	current.body, err = io.ReadAll(response.Body)
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(current.body))
	return response, nil
}

func isStream(request *http.Request) bool {
	query := request.URL.Query()
	return query.Get("watch") == "true" || query.Get("follow") == "true"
}

// A fenceError is a fence's refusal of a write. It is never retried.
type fenceError struct{ error }

func (e fenceError) Unwrap() error { return e.error }

// Now estimates the server's time from the last Date header. A proxy may have
// written that header, so nothing may depend on it for safety.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.transport.dateSkew.Load())) }
