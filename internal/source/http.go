package source

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"
)

// stallTimeout is how long a server may send nothing.
const stallTimeout = time.Minute

// newClient returns a client that honours the proxy variables, and tries again when a server is busy.
func newClient(config *tls.Config) *http.Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true, IdleConnTimeout: stallTimeout}
	// Some servers label a .tgz as gzip-encoded, and unzipping it would change its digest.
	transport.DisableCompression = true
	policy := &retry.GenericPolicy{
		Retryable: retry.DefaultPredicate, Backoff: retry.DefaultBackoff,
		MinWait: 200 * time.Millisecond, MaxWait: 3 * time.Second, MaxRetry: 3,
	}
	return &http.Client{
		Transport:     &retry.Transport{Base: stallGuard{transport, stallTimeout}, Policy: func() retry.Policy { return policy }},
		CheckRedirect: checkRedirect,
	}
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	switch {
	case len(via) >= 10:
		return errors.New("the server redirected 10 times")
	case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("the server redirected from HTTPS to plain HTTP")
	case !sameOrigin(via[0].URL, next.URL):
		next.Header.Del("Authorization")
	}
	next.Header.Del("Referer") // its query may hold a token
	return nil
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

// A stallGuard ends a request whose server has stopped sending.
type stallGuard struct {
	next    http.RoundTripper
	timeout time.Duration
}

func (g stallGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	host := request.URL.Host
	timer := time.AfterFunc(g.timeout, func() {
		cancel(fmt.Errorf("%s sent nothing for %.0f seconds", host, g.timeout.Seconds()))
	})
	heard, done := func() { timer.Reset(g.timeout) }, func() { timer.Stop(); cancel(nil) }
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = watchedBody{request.Body, heard, func() {}}
	}
	response, err := g.next.RoundTrip(request)
	if err != nil {
		done()
		return nil, err
	}
	response.Body = watchedBody{response.Body, heard, done}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	onRead, onClose func()
}

func (b watchedBody) Read(buffer []byte) (int, error) {
	b.onRead()
	return b.ReadCloser.Read(buffer)
}

func (b watchedBody) Close() error {
	defer b.onClose()
	return b.ReadCloser.Close()
}

// A download is a GET. Any login is in its address.
type download struct {
	client  *http.Client
	address url.URL
	limit   int64
	// loginAdvice says what to do if the server wants a login.
	loginAdvice string
}

// read passes the body to use.
func (d download) read(ctx context.Context, progress *progress, use func(body io.Reader) error) error {
	user := d.address.User
	d.address.User = nil
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.address.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "planrun")
	if user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	d.address.RawQuery = "" // it may hold a token
	shown := d.address.String()

	progress.say("Fetching %s", shown)
	response, err := d.client.Do(request)
	if err != nil {
		return fmt.Errorf("fetching %s: %w", shown, withoutURL(err))
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%s answered %s: %s", shown, response.Status, d.loginAdvice)
	case status != http.StatusOK:
		return fmt.Errorf("%s answered %s", shown, response.Status)
	case response.ContentLength > d.limit:
		return tooLarge(shown, d.limit)
	}
	return use(progress.meter(shown, response.Body, d.limit))
}

// withoutURL drops the address from a client's error. After a redirect it may be a signed one.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
