// Package tumblebug makes and removes virtual machines through the REST API of
// CB-Tumblebug, v0.12.9 or later.
//
// Every operation can be repeated, and finishes what an interrupted one began.
// The server does not help with that: it answers a repeated request for a VM
// with a second VM, and reports what is absent as a 400 or a 500. So the client
// looks before it writes, and looks again instead of trusting a reply.
package tumblebug

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Config says where the server is, and how long to wait for it.
type Config struct {
	URL       string // such as http://localhost:1323/tumblebug
	Namespace string

	Username, Password string // for basic authentication
	Token              string // for JWT authentication, instead

	Timeout time.Duration // of one operation; 20 minutes by default
	Pause   time.Duration // between tries; 2 seconds by default
}

// A Client works in one namespace. It is safe for concurrent use, and keeps
// all its callers together within the server's rate limits.
type Client struct {
	config   Config
	http     *http.Client
	requests *rate.Limiter
	listings *rate.Limiter
	firstVM  sync.Mutex // held while a cluster's first VM is made
}

// New checks the configuration. It does not contact the server.
func New(config Config) (*Client, error) {
	// These errors do not quote the URL, which may hold a password.
	base, err := url.Parse(config.URL)
	switch {
	case err != nil, base.Scheme != "http" && base.Scheme != "https", base.Host == "", strings.ContainsAny(config.URL, "?#"):
		return nil, errors.New("the CB-Tumblebug URL must look like http://HOST:1323/tumblebug")
	case strings.Contains(config.URL, "@"):
		return nil, errors.New("the CB-Tumblebug URL holds credentials: give them separately")
	}
	if err := checkName("namespace", config.Namespace); err != nil {
		return nil, err
	}
	config.URL = strings.TrimRight(config.URL, "/")
	config.Timeout = cmp.Or(config.Timeout, 20*time.Minute)
	config.Pause = cmp.Or(config.Pause, 2*time.Second)
	return &Client{
		config: config,
		// To follow a redirect could repeat a POST, or turn it into a GET.
		http:     &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		requests: rate.NewLimiter(40, 10), // the server allows 50 a second
		listings: rate.NewLimiter(2, 1),   // and 2 reads of a cluster
	}, nil
}

// The server accepts capitals too, but then stores some names in lower case.
var validName = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)

func checkName(kind, name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%s %q: CB-Tumblebug needs lower-case letters, digits and inner dashes, with a letter first", kind, name)
	}
	return nil
}

// path returns a path in the namespace, with each segment escaped.
func (c *Client) path(segments ...string) string {
	escaped := []string{"/ns", c.config.Namespace}
	for _, segment := range segments {
		escaped = append(escaped, url.PathEscape(segment))
	}
	return strings.Join(escaped, "/")
}
