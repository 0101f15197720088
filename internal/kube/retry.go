package kube

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/clock"
)

const (
	initialBackoff = 50 * time.Millisecond
	maxBackoff     = 2 * time.Second
	// triesBeforeContact limits the attempts to reach a server that has never answered.
	triesBeforeContact = 4
)

// A retrier repeats requests that met a transient error, until their context
// ends. That is safe because every write that planrun makes is idempotent, or
// is guarded by a precondition whose failure the caller handles.
type retrier struct {
	transport *transport
	fence     Fence // may be nil
}

func (r retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	options := optionsOf(ctx)
	var lastErr error
	for try, backoff := 1, initialBackoff; ; try, backoff = try+1, min(2*backoff, maxBackoff) {
		response, body, err := r.transport.send(request, r.fence)
		if err == nil && response.StatusCode == http.StatusUnauthorized {
			// On a 401 client-go renews the credentials, but does not repeat the request.
			response, body, err = r.transport.send(request, r.fence)
		}
		contacted := r.transport.contacted.Load()
		wait := backoff + rand.N(backoff/2)
		switch {
		case err != nil && ctx.Err() != nil && lastErr != nil:
			return nil, lastErr
		case err != nil && (ctx.Err() != nil || isPermanent(err)):
			return nil, err
		case err != nil && !contacted && (try == triesBeforeContact || errors.Is(err, context.DeadlineExceeded)):
			return nil, fmt.Errorf("cannot reach the cluster at %s: %w", request.URL.Host, err)
		case err != nil:
			lastErr = err
		default:
			lastErr = transientError(response, body, options)
			if lastErr == nil {
				return response, nil
			}
			if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
				wait = max(wait, time.Duration(seconds)*time.Second)
			}
		}
		if options.NoRetry {
			return nil, lastErr
		}
		if contacted {
			Notify(ctx, engine.EventRetry, lastErr.Error())
		}
		if clock.Sleep(ctx, wait) != nil {
			return nil, lastErr
		}
	}
}

func isPermanent(err error) bool {
	_, fenced := errors.AsType[fenceError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	// client-go has no error type for a credential plugin that fails.
	return fenced || untrusted || strings.HasPrefix(err.Error(), "getting credentials")
}

// transientError returns the error that a reply reports, if a retry may succeed.
func transientError(response *http.Response, body []byte, options RequestOptions) error {
	code := response.StatusCode
	if code != http.StatusForbidden && code != http.StatusTooManyRequests && (code < 500 || code == http.StatusNotImplemented) {
		return nil
	}
	var status metav1.Status
	_ = json.Unmarshal(body, &status) // a proxy's error page has no message
	err := fmt.Errorf("the server answered %s", strings.TrimSuffix(response.Status+": "+status.Message, ": "))
	switch {
	case code == http.StatusForbidden && (options.FailFast || !IsNamespaceNotReady(err)),
		says(err, "disruption budget"), // the caller retries a refused eviction itself
		says(err, badRequestMessages...),
		options.FailFast && IsWebhookDown(err):
		return nil
	}
	return err
}

// badRequestMessages come with a 500, although the request is what is wrong.
var badRequestMessages = []string{
	"denied the request", schemaViolationMessage, typeMismatchMessage, pruneFailureMessage, undeclaredFieldMessage,
	"request is too large", "larger than max", "more than one PodDisruptionBudget",
}
