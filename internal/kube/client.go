// Package kube talks to a Kubernetes API server. It retries what is transient,
// looks up only the API groups in use, and watches rather than polls.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubectl accepts kubeconfigs that use it
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// An Object is any Kubernetes object.
type Object = unstructured.Unstructured

// A Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	// Target names the cluster for people.
	Target string
	// Server is its address.
	Server string
	// Context and Kubeconfigs are how the cluster was found, if a kubeconfig named it.
	Context     string
	Kubeconfigs []string
	// Namespace is the context's, if a kubeconfig named the cluster.
	Namespace string

	config    *rest.Config
	rest      *rest.RESTClient
	dynamic   *dynamic.DynamicClient
	transport *transport
	discovery *sync.Map // of path to *discoveryEntry
	fence     Fence
	readOnly  bool
}

// ErrNoCluster says that there is no kubeconfig, or nothing in it.
var ErrNoCluster = errors.New("no cluster is configured: set --kubeconfig or KUBECONFIG, or try `planrun sandbox -- planrun ...`")

// Connect finds a cluster as kubectl does. Empty arguments mean its defaults.
func Connect(kubeconfig, contextName string) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	rules.MigrationRules = nil // never move the user's files
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: contextName})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, ErrNoCluster
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	client, err := New(config)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	client.Namespace, _, _ = loader.Namespace() // the kubeconfig has been read
	if raw, err := loader.RawConfig(); err == nil && cmp.Or(contextName, raw.CurrentContext) != "" {
		client.Context, client.Kubeconfigs = cmp.Or(contextName, raw.CurrentContext), rules.GetLoadingPrecedence()
		client.Target = fmt.Sprintf("%s (%s)", client.Context, client.Target)
	}
	return client, nil
}

// New makes a client. It sends nothing yet.
func New(config *rest.Config) (*Client, error) {
	config = dynamic.ConfigFor(config)
	config.QPS = -1 // the server's 429 sets the pace
	config.UserAgent = Manager
	config.WarningHandlerWithContext = warningHandler{}

	transport, err := newTransport(config)
	if err != nil {
		return nil, err
	}
	client, err := (&Client{config: config, transport: transport, discovery: &sync.Map{}}).through(retrier{transport: transport})
	if err != nil {
		return nil, err
	}
	server := client.rest.Get().AbsPath().URL()
	server.User = nil
	client.Server = strings.TrimSuffix(server.String(), "/")
	client.Target = client.Server
	return client, nil
}

// through returns a copy of the client that sends its requests another way.
func (c *Client) through(sender http.RoundTripper) (*Client, error) {
	raw, err := rest.UnversionedRESTClientForConfigAndClient(c.config, &http.Client{Transport: sender})
	if err != nil {
		return nil, err
	}
	client := *c
	client.rest, client.dynamic = raw, dynamic.New(raw)
	return &client, nil
}

// A Fence is called just before each attempt at a write. If it returns an error, the write is not sent.
type Fence func(context.Context) error

// Fenced returns a client that shares the connection, and writes only what the fence lets through.
func (c *Client) Fenced(fence Fence) (*Client, error) {
	client := *c
	client.fence = fence
	return client.through(retrier{c.transport, fence})
}

// ID returns the UID of the kube-system namespace, which no other cluster shares.
func (c *Client) ID(ctx context.Context) (string, error) {
	system, err := c.Get(ctx, Namespaces.Ref("", "kube-system"))
	return Field[string](system, "metadata", "uid"), err
}

// Version returns the API server's version.
func (c *Client) Version(ctx context.Context) (string, error) {
	var info version.Info
	body, err := c.rest.Get().AbsPath("/version").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	return info.GitVersion, unwrapURLError(err)
}

// CheckID refuses any cluster but the one with this ID. An empty ID accepts all.
func (c *Client) CheckID(ctx context.Context, id string) error {
	if id == "" {
		return nil
	}
	actual, err := c.ID(ctx)
	if err != nil {
		return fmt.Errorf("checking which cluster this is: %w", err)
	}
	if actual != id {
		return fmt.Errorf("this is the wrong cluster: %s has the ID %s, and %s is pinned", c.Target, actual, id)
	}
	return nil
}
