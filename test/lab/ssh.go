//go:build linux

package lab

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"
)

// A key is an SSH key, with its private half as a file holds it.
type key struct {
	ssh.Signer
	private []byte
}

func newKey() (key, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return key{}, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return key{}, err
	}
	signer, err := ssh.NewSignerFromKey(private)
	return key{signer, pem.EncodeToMemory(block)}, err
}

// Run runs a shell script as root, over SSH, and returns its standard output
// without the last newline. An error holds all that the script printed.
func (h *Host) Run(ctx context.Context, script string) (string, error) {
	return h.feed(ctx, script, "")
}

// Authorize lets one more key, a line of authorized_keys, log in as root and as User.
func (h *Host) Authorize(ctx context.Context, publicKey string) error {
	_, err := h.feed(ctx, "tee -a ~root/.ssh/authorized_keys ~"+User+"/.ssh/authorized_keys", publicKey+"\n")
	return err
}

// feed is Run with a standard input.
func (h *Host) feed(ctx context.Context, script, input string) (string, error) {
	var stdout, stderr bytes.Buffer
	err := h.withSession(ctx, func(session *ssh.Session) error {
		session.Stdin, session.Stdout, session.Stderr = strings.NewReader(input), &stdout, &stderr
		return session.Run(script)
	})
	if err != nil {
		return stdout.String(), fmt.Errorf("%s: %s: %w\n%s%s", h.Name, script, cmp.Or(ctx.Err(), err), &stdout, &stderr)
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

func (h *Host) withSession(ctx context.Context, use func(*ssh.Session) error) error {
	address := net.JoinHostPort(h.Address, "22")
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	server, channels, requests, err := ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		User:            "root",
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(h.lab.key)},
		HostKeyCallback: ssh.FixedHostKey(h.HostKey),
	})
	if err != nil {
		return err
	}
	session, err := ssh.NewClient(server, channels, requests).NewSession()
	if err != nil {
		return err
	}
	return use(session)
}
