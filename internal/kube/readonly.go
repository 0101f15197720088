package kube

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

var errReadOnly = errors.New("a read-only run sends nothing but reads")

// ReadOnly returns a client that shares the connection, and sends only reads: not even a dry run.
func (c *Client) ReadOnly() (*Client, error) {
	onlyReads := roundTripperFunc(func(request *http.Request) (*http.Response, error) {
		if request.Method != http.MethodGet {
			return nil, errReadOnly
		}
		return retrier{transport: c.transport}.RoundTrip(request)
	})
	raw, err := rest.UnversionedRESTClientForConfigAndClient(c.config, &http.Client{Transport: onlyReads})
	if err != nil {
		return nil, err
	}
	client := *c
	client.rest, client.dynamic, client.readOnly = raw, dynamic.New(raw), true
	return &client, nil
}

// IsReadOnly reports whether the client came from [Client.ReadOnly].
func (c *Client) IsReadOnly() bool { return c.readOnly }

// Excuses reports whether err is a lack of rights that a read-only run has to do without.
func (c *Client) Excuses(err error) bool {
	return c.readOnly && (apierrors.IsForbidden(err) || errors.Is(err, errReadOnly))
}
