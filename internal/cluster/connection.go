package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/ssh"
)

// An apiConnection reaches the API server on one control-plane machine.
type apiConnection struct {
	client   *kube.Client
	tunnel   *ssh.Tunnel
	outdated bool

	caData []byte
	user   *api.AuthInfo
	// host and port are where the machine's own kubeconfig points.
	host, port string
}

// apiConnection fetches a server's kubeconfig and caches it. It does not call the API.
func (c *Cluster) apiConnection(ctx context.Context, machine string) (*apiConnection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.connections[machine]
	if old != nil && !old.outdated {
		return old, nil
	}
	content, err := c.query(ctx, machine, "kubeconfig", "content")
	if err != nil {
		return nil, err
	}
	conn, err := parseKubeconfig(content)
	if err != nil {
		return nil, err
	}
	instance := c.store.machine(machine).Instance
	if old != nil { // its client may still be in use
		conn.tunnel = old.tunnel
	} else if c.declaration.Tunnel {
		if conn.tunnel, err = c.hosts.Host(instance.Target).Forward(context.WithoutCancel(ctx), net.JoinHostPort("127.0.0.1", conn.port)); err != nil {
			return nil, err
		}
	}
	// The serving certificate always covers the name in the machine's own kubeconfig.
	if conn.client, err = connect(conn.kubeconfig(c.Name, instance.PublicAddress, conn.host)); err != nil {
		conn.close()
		return nil, err
	}
	c.connections[machine] = conn
	return conn, nil
}

// forgetKubeconfig has a server's kubeconfig fetched again when it is next needed.
func (c *Cluster) forgetKubeconfig(machine string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn := c.connections[machine]; conn != nil {
		conn.outdated = true
	}
}

// parseKubeconfig takes only data from a host's kubeconfig: never a program to run, or a local file to read.
func parseKubeconfig(content string) (*apiConnection, error) {
	config, err := clientcmd.Load([]byte(content))
	if err != nil { // its text may quote the file
		return nil, errors.New("its kubeconfig cannot be parsed")
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil || config.Clusters[current.Cluster] == nil || config.AuthInfos[current.AuthInfo] == nil {
		return nil, errors.New("its kubeconfig has no current context")
	}
	cluster, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	server, err := url.Parse(cluster.Server)
	if err != nil {
		return nil, fmt.Errorf("its kubeconfig: %w", err)
	}
	return &apiConnection{
		caData: cluster.CertificateAuthorityData, host: server.Hostname(), port: cmp.Or(server.Port(), "443"),
		user: &api.AuthInfo{ClientCertificateData: user.ClientCertificateData, ClientKeyData: user.ClientKeyData, Token: user.Token},
	}, nil
}

// kubeconfig has entries named after the cluster, and leads through the tunnel if there is one.
func (conn *apiConnection) kubeconfig(name, address, serverName string) *api.Config {
	cluster := &api.Cluster{Server: "https://" + net.JoinHostPort(address, conn.port), CertificateAuthorityData: conn.caData}
	if conn.tunnel != nil {
		cluster.Server = "https://" + conn.tunnel.Address()
	}
	if conn.tunnel != nil || serverName != address {
		cluster.TLSServerName = serverName
	}
	return &api.Config{
		CurrentContext: name,
		Clusters:       map[string]*api.Cluster{name: cluster},
		AuthInfos:      map[string]*api.AuthInfo{name: conn.user},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
	}
}

func connect(config *api.Config) (*kube.Client, error) {
	rest, err := clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	return kube.New(rest)
}

// client waits for the API server on a machine, which may just have been started.
func (c *Cluster) client(ctx context.Context, machine string) (*kube.Client, error) {
	conn, err := c.apiConnection(ctx, machine)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", machine, err)
	}
	for reported := false; ; reported = true {
		if _, err = conn.client.Get(ctx, kube.Nodes.Ref("", machine)); err == nil {
			return conn.client, nil
		}
		if call := engine.CallFrom(ctx); call != nil && !reported {
			call.Waiting("the API server on %s", machine)
		}
		if clock.Sleep(ctx, time.Second) != nil {
			if conn.tunnel == nil {
				err = fmt.Errorf("%w; if only SSH reaches the machine, set `tunnel = true`", err)
			}
			return nil, err
		}
	}
}

func (conn *apiConnection) close() {
	if conn.tunnel != nil {
		conn.tunnel.Close()
	}
}

func (c *Cluster) closeConnections() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.connections {
		conn.close()
	}
	clear(c.connections)
}
