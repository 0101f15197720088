package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
)

// A connection is dead after this many keep-alive intervals without a reply.
const missedKeepAlives = 3

// An UnreachableError says that no SSH server answered, or that it stopped answering.
type UnreachableError struct{ Err error }

func (e *UnreachableError) Error() string { return "no answer over SSH: " + e.Err.Error() }
func (e *UnreachableError) Unwrap() error { return e.Err }

// IsUnreachable reports whether err is an [*UnreachableError].
func IsUnreachable(err error) bool {
	_, is := errors.AsType[*UnreachableError](err)
	return is
}

// A Host is one connection, made on first use and again after it is lost.
type Host struct {
	pool       *Pool
	target     Target
	dialling   chan struct{} // a mutex whose wait can be cancelled
	connection atomic.Pointer[connection]
	sessions   *semaphore.Weighted
}

// A connection is one logged-in SSH client.
type connection struct {
	*ssh.Client
	closed chan struct{}
}

// maxSessions keeps the commands on one connection under sshd's default limit of 10.
const maxSessions = 8

func newHost(pool *Pool, target Target) *Host {
	return &Host{pool: pool, target: target, dialling: make(chan struct{}, 1), sessions: semaphore.NewWeighted(maxSessions)}
}

// Dial connects to a TCP address as the host sees it.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	connection, err := h.connect(ctx)
	if err != nil {
		return nil, err
	}
	return connection.DialContext(ctx, "tcp", address)
}

func (h *Host) connect(ctx context.Context) (*connection, error) {
	select {
	case h.dialling <- struct{}{}:
		defer func() { <-h.dialling }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if live := h.connection.Load(); live != nil {
		select {
		case <-live.closed:
		default:
			return live, nil
		}
	}
	s, err := h.pool.options.resolve(ctx, h.target)
	if err != nil {
		return nil, err
	}
	client, err := h.pool.login(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.endpoint(), err)
	}
	live := &connection{Client: client, closed: make(chan struct{})}
	go func() {
		_ = client.Wait()
		close(live.closed)
	}()
	go live.keepAlive(s.keepAlive)
	h.connection.Store(live)
	return live, nil
}

func (p *Pool) login(ctx context.Context, s *settings) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, s.connectTimeout)
	defer cancel()
	ring := s.keyring(ctx)
	config := &ssh.ClientConfig{User: s.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(ring.signers...)}}
	if err := p.checkHostKey(s, config); err != nil {
		return nil, err
	}
	conn, err := p.transport(ctx, s)
	if err != nil {
		return nil, err
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = conn.Close() })
	session, channels, requests, err := ssh.NewClientConn(conn, s.endpoint(), config)
	if !stopWatching() {
		return nil, &UnreachableError{errors.New("the handshake did not finish in time")}
	}
	if err == nil {
		return ssh.NewClient(session, channels, requests), nil
	}
	if refused, is := errors.AsType[*HostKeyError](err); is {
		return nil, refused
	}
	if _, is := errors.AsType[*ssh.AlgorithmNegotiationError](err); is {
		return nil, untrusted("it has no host key or cipher of a kind that is expected; if it was rebuilt, remove its known key: %v", err)
	}
	// The library has no error types for these two.
	if strings.Contains(err.Error(), "unable to authenticate") || strings.Contains(err.Error(), "authentication failures") {
		return nil, &LoginError{User: s.User, Keys: ring.notes}
	}
	return nil, &UnreachableError{err}
}

// keepAlive closes a connection whose peer stops responding, which ends its commands.
func (c *connection) keepAlive(interval time.Duration) {
	for {
		select {
		case <-time.After(interval):
		case <-c.closed:
			return
		}
		timeout := time.AfterFunc(missedKeepAlives*interval, func() { _ = c.Close() })
		_, _, _ = c.SendRequest("keepalive@openssh.com", true, nil) // any reply will do
		timeout.Stop()
	}
}
