package proxy

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
)

// An upstream is the real API server.
type upstream struct {
	url      *url.URL
	requests *http.Transport
	upgrades *http.Transport // HTTP/2 cannot upgrade a connection

	dateShift time.Duration
}

func newUpstream(config *rest.Config) (*upstream, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	return &upstream{
		url:      server,
		requests: &http.Transport{TLSClientConfig: tlsConfig.Clone(), DisableCompression: true, ForceAttemptHTTP2: true},
		upgrades: &http.Transport{TLSClientConfig: tlsConfig.Clone(), DisableCompression: true},
	}, nil
}

// forward relays a request and streams its reply. It calls answered, if that is
// not nil, in between.
func (u *upstream) forward(w http.ResponseWriter, req *http.Request, answered func()) {
	relay := httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(u.url) },
		Transport: u.requests,
		ErrorLog:  log.New(io.Discard, "", 0),
		// The client sees a broken network as it would without a proxy, not as a 502.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { abort() },
		ModifyResponse: func(response *http.Response) error {
			response.Header.Set("Date", time.Now().Add(u.dateShift).UTC().Format(http.TimeFormat))
			if answered != nil {
				answered()
			}
			return nil
		},
	}
	if isUpgrade(req) {
		relay.Transport = u.upgrades
	}
	relay.ServeHTTP(w, req)
}

// deliver sends a request and throws its reply away.
func (u *upstream) deliver(req *http.Request, answered func()) {
	out := req.Clone(req.Context())
	out.RequestURI = ""
	(&httputil.ProxyRequest{In: req, Out: out}).SetURL(u.url)
	resp, err := u.requests.RoundTrip(out)
	if err != nil {
		return
	}
	resp.Body.Close()
	if answered != nil {
		answered()
	}
}

func (u *upstream) close() {
	u.requests.CloseIdleConnections()
	u.upgrades.CloseIdleConnections()
}
