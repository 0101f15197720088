package ssh

import (
	"context"
	"io"
	"net"
	"sync"
)

// A Tunnel forwards a port on loopback to an address as a host sees it.
type Tunnel struct {
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Forward opens a tunnel, which lasts until it is closed or ctx ends.
func (h *Host) Forward(ctx context.Context, address string) (*Tunnel, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	tunnel := &Tunnel{listener: listener, stop: stop}
	tunnel.running.Go(func() {
		for {
			local, err := listener.Accept()
			if err != nil {
				return
			}
			tunnel.running.Go(func() { h.relay(ctx, local, address) })
		}
	})
	return tunnel, nil
}

func (h *Host) relay(ctx context.Context, local net.Conn, address string) {
	defer local.Close()
	remote, err := h.Dial(ctx, address)
	if err != nil {
		return // the client sees a closed connection, as with `ssh -L`
	}
	defer remote.Close()
	ctx, done := context.WithCancel(ctx)
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		done()
	}
	go pipe(local, remote)
	go pipe(remote, local)
	<-ctx.Done()
}

// Address is the tunnel's local address.
func (t *Tunnel) Address() string { return t.listener.Addr().String() }

// Close ends the tunnel and its connections.
func (t *Tunnel) Close() {
	t.stop()
	t.running.Wait()
}
