package sshtest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// A Key is a key pair.
type Key struct {
	Private crypto.Signer
	Public  ssh.PublicKey
}

// NewKey makes a key of the kind "ed25519", "ecdsa" or "rsa".
func NewKey(t testing.TB, kind string) Key {
	t.Helper()
	var key Key
	var err error
	switch kind {
	case "ecdsa":
		key.Private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case "rsa":
		key.Private, err = rsa.GenerateKey(rand.Reader, 2048)
	default:
		_, key.Private, err = ed25519.GenerateKey(rand.Reader)
	}
	if err == nil {
		key.Public, err = ssh.NewPublicKey(key.Private.Public())
	}
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// Save writes the private key to a file.
func (k Key) Save(t testing.TB, path string) Key {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(k.Private, "")
	if err != nil {
		t.Fatal(err)
	}
	write(t, path, string(pem.EncodeToMemory(block)), 0o600)
	return k
}

// A Client is an ssh_config that names nothing of the caller's own.
type Client struct {
	ConfigFile, KeyFile, KnownHostsFile string
	Key                                 Key

	t testing.TB
}

// NewClient makes a client with one key and no known hosts.
func NewClient(t testing.TB) *Client {
	t.Helper()
	dir := t.TempDir()
	c := &Client{ConfigFile: filepath.Join(dir, "config"), KeyFile: filepath.Join(dir, "key"), KnownHostsFile: filepath.Join(dir, "known_hosts"), t: t}
	c.Key = NewKey(t, "ed25519").Save(t, c.KeyFile)
	c.Configure("")
	return c
}

// Configure rewrites the ssh_config, with these lines first.
func (c *Client) Configure(lines string) {
	c.t.Helper()
	write(c.t, c.ConfigFile, fmt.Sprintf("%s\nHost *\nIdentityFile %s\nIdentityAgent none\nUserKnownHostsFile %s\nGlobalKnownHostsFile /dev/null\n",
		lines, c.KeyFile, c.KnownHostsFile), 0o600)
}

// Host starts a server that lets the client in, and that the client knows.
func (c *Client) Host() *Server {
	c.t.Helper()
	server := Start(c.t, c.Key.Public)
	c.Trust(server)
	return server
}

// Trust records the server's ed25519 key, as ssh would.
func (c *Client) Trust(server *Server) {
	c.t.Helper()
	line := knownhosts.Line([]string{fmt.Sprintf("127.0.0.1:%d", server.Port)}, server.HostKeys[0])
	write(c.t, c.KnownHostsFile, c.KnownHosts()+line+"\n", 0o600)
}

// KnownHosts returns the text of the client's known_hosts.
func (c *Client) KnownHosts() string {
	content, _ := os.ReadFile(c.KnownHostsFile)
	return string(content)
}
