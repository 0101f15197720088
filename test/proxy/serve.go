package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/internal/clock"
)

func (p *Proxy) serve(w http.ResponseWriter, req *http.Request) {
	// With the body in hand, a request can go on after its client has gone.
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return
	}
	req.Body = io.NopCloser(bytes.NewReader(body))

	request, hook := p.record(classify(req, body))
	var verdict Verdict
	if hook != nil {
		verdict = hook(request)
	}
	if !p.delay(req.Context(), verdict) {
		abort()
	}
	switch verdict.fate {
	case answer:
		writeStatus(w, req, verdict)
	case reset:
		resetConnection(req)
	case dropReply:
		p.upstream.deliver(req.WithContext(p.life), verdict.then)
		resetConnection(req)
	case pass, hold:
		if request.Watch {
			ctx, done := p.trackWatch(req)
			defer done()
			req = req.WithContext(ctx)
		}
		p.upstream.forward(w, req, verdict.then)
	}
}

func (p *Proxy) record(request Request) (Request, Hook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if request.Write {
		p.writes++
		request.WriteNumber = p.writes
	}
	p.requests = append(p.requests, request)
	return request, p.hook
}

// delay waits out the latency and a hold, and reports whether to carry on.
func (p *Proxy) delay(ctx context.Context, verdict Verdict) bool {
	_ = clock.Sleep(ctx, p.latency) // ctx is asked again below
	if verdict.fate == hold {
		select {
		case <-verdict.release:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil || verdict.fate == dropReply
}

// trackWatch returns a context that CutWatches ends.
func (p *Proxy) trackWatch(req *http.Request) (ctx context.Context, done func()) {
	ctx, cut := context.WithCancel(req.Context())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches[req] = cut
	return ctx, func() {
		cut()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches, req)
	}
}

func writeStatus(w http.ResponseWriter, req *http.Request, verdict Verdict) {
	seconds := int(math.Ceil(verdict.retryAfter.Seconds()))
	status := apierrors.NewGenericServerResponse(verdict.status, req.Method, schema.GroupResource{}, "", "", seconds, false).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	status.Message = "the test proxy answered " + strconv.Itoa(verdict.status) + " " + http.StatusText(verdict.status)
	if verdict.status == http.StatusGone {
		status.Reason = metav1.StatusReasonExpired // as for a resourceVersion that is too old
	}
	if seconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(verdict.status)
	_ = json.NewEncoder(w).Encode(status) // fails only if the client has gone
}

func resetConnection(req *http.Request) {
	conn := req.Context().Value(connKey{}).(*tls.Conn).NetConn().(*net.TCPConn)
	_ = conn.SetLinger(0) // makes Close send RST; fails only if it is closed already
	conn.Close()
	abort()
}

// abort is net/http's way for a handler to end without a reply.
func abort() { panic(http.ErrAbortHandler) }
