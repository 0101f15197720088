package kube

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/clock"
)

const (
	maxInFlight = 64
	// A webhook may hold a request for 30 seconds; a reply later than that is lost.
	replyTimeout = 40 * time.Second
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
	// A server that has never answered is more likely wrong or down than busy.
	triesBeforeContact = 4
	firstReplyTimeout  = 10 * time.Second
)

// A retrier repeats requests that met a transient fault, until their context
// ends. That is safe because every write that planrun makes is idempotent, or
// is guarded by a precondition whose failure the caller handles.
type retrier struct {
	next      http.RoundTripper
	slots     chan struct{}
	contacted atomic.Bool
	skew      atomic.Int64 // of the server's clock from ours, in nanoseconds
}

// fenced is a retrier whose writes pass a fence.
type fenced struct {
	retrier *retrier
	fence   Fence
}

func (f fenced) RoundTrip(request *http.Request) (*http.Response, error) {
	return f.retrier.send(request, f.fence)
}

func (r *retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	return r.send(request, nil)
}

func (r *retrier) send(request *http.Request, fence Fence) (*http.Response, error) {
	ctx := request.Context()
	var fault error
	for try, pause := 1, firstPause; ; try, pause = try+1, min(2*pause, longestPause) {
		response, body, err := r.attempt(request, fence)
		wait := pause + rand.N(pause/2)
		switch {
		case err != nil && ctx.Err() != nil && fault != nil:
			return nil, fault
		case err != nil && (ctx.Err() != nil || isPermanent(err)):
			return nil, err
		case err != nil && !r.contacted.Load() && (try == triesBeforeContact || errors.Is(err, context.DeadlineExceeded)):
			return nil, fmt.Errorf("cannot reach the cluster at %s: %w", request.URL.Host, err)
		case err != nil:
			fault = err
		default:
			if fault = transientStatus(response, body, hooksOf(ctx)); fault == nil {
				return response, nil
			}
			if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
				wait = max(wait, time.Duration(seconds)*time.Second)
			}
		}
		if hooksOf(ctx).NoRetry {
			return nil, fault
		}
		if r.contacted.Load() {
			Notify(ctx, engine.EventRetry, fault.Error())
		}
		if clock.Sleep(ctx, wait) != nil {
			return nil, fault
		}
	}
}

// attempt sends the request once. Unless the reply is a stream, it reads all of
// it, so that a connection that breaks halfway is retried too.
func (r *retrier) attempt(request *http.Request, fence Fence) (response *http.Response, body []byte, err error) {
	ctx, hooks, query := request.Context(), hooksOf(request.Context()), request.URL.Query()
	streams := query.Get("watch") == "true" || query.Get("follow") == "true"
	if !streams && !hooks.SkipQueue {
		select {
		case r.slots <- struct{}{}:
			defer func() { <-r.slots }()
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	if request.Method != http.MethodGet && !query.Has("dryRun") && fence != nil {
		if err := fence(ctx); err != nil {
			return nil, nil, refusal{err}
		}
	}
	if !streams {
		timeout := replyTimeout
		if !r.contacted.Load() {
			timeout = firstReplyTimeout
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}

	request = request.WithContext(ctx)
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	if response, err = r.next.RoundTrip(request); err != nil {
		return nil, nil, err
	}
	r.contacted.Store(true)
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		r.skew.Store(int64(time.Until(date)))
	}
	if streams && response.StatusCode == http.StatusOK {
		return response, nil, nil
	}
	body, err = io.ReadAll(response.Body)
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, body, err
}

// A refusal is the fence's.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isPermanent(err error) bool {
	_, refused := errors.AsType[refusal](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return refused || untrusted || strings.HasPrefix(err.Error(), "getting credentials")
}

// transientStatus returns the fault that a reply reports, if trying again may mend it.
func transientStatus(response *http.Response, body []byte, hooks RequestOptions) error {
	code := response.StatusCode
	// A new namespace refuses pods until its controllers have caught up with it.
	tooEarly := code == http.StatusForbidden && !hooks.FailFast &&
		(bytes.Contains(body, []byte(`serviceaccount \"default\" not found`)) || bytes.Contains(body, []byte("status unknown for quota")))
	if !tooEarly && code != http.StatusTooManyRequests && (code < 500 || code == http.StatusNotImplemented) {
		return nil
	}
	var status metav1.Status
	_ = json.Unmarshal(body, &status) // a proxy's error page has no message
	if strings.Contains(status.Message, "disruption budget") {
		return nil // a refused eviction, which is for the caller to wait out
	}
	// The server answers these with a 500, though the fault is the request's.
	for _, verdict := range []string{"denied the request", untyped, mistyped, unprunable, "request is too large", "larger than max", "more than one PodDisruptionBudget"} {
		if strings.Contains(status.Message, verdict) {
			return nil
		}
	}
	fault := fmt.Errorf("the server answered %s", strings.TrimSuffix(response.Status+": "+status.Message, ": "))
	if hooks.FailFast && IsWebhookDown(fault) {
		return nil
	}
	return fault
}

const (
	mistyped = "failed to convert new object"
	untyped  = "failed to create typed"
	// The object's managed fields are of an API version that its new form does not fit.
	unprunable = "failed to prune fields"
)

// IsSchemaViolation reports whether err says that an object has a field or a type that its kind lacks.
func IsSchemaViolation(err error) bool { return err != nil && strings.Contains(err.Error(), untyped) }

// IsTypeMismatch reports whether err says that some value does not fit its field.
func IsTypeMismatch(err error) bool { return err != nil && strings.Contains(err.Error(), mistyped) }

// IsWebhookDown reports whether err says that a webhook did not answer.
func IsWebhookDown(err error) bool { return strings.Contains(err.Error(), "failed calling webhook") }

// Now is the time by the server's clock, up to a second behind.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.transport.skew.Load())) }
