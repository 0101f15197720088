package kube

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

var errReadOnly = errors.New("a read-only run sends nothing but reads")

// ReadOnly returns a client that shares the connection, and sends only reads: not even a dry run.
func (c *Client) ReadOnly() (*Client, error) {
	client := *c
	client.readOnly = true
	return client.through(roundTripperFunc(func(request *http.Request) (*http.Response, error) {
		if request.Method != http.MethodGet {
			return nil, errReadOnly
		}
		return retrier{transport: c.transport}.RoundTrip(request)
	}))
}

// IsReadOnly reports whether the client came from [Client.ReadOnly].
func (c *Client) IsReadOnly() bool { return c.readOnly }

// Excuses reports whether err is a lack of rights that a read-only run has to do without.
func (c *Client) Excuses(err error) bool {
	return c.readOnly && (apierrors.IsForbidden(err) || errors.Is(err, errReadOnly))
}
