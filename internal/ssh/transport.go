package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"time"
)

// maxJumps ends a ProxyJump that leads back to itself.
const maxJumps = 8

type jumpsKey struct{}

// transport opens the stream that the SSH connection runs over.
func (p *Pool) transport(ctx context.Context, s *settings) (net.Conn, error) {
	switch {
	case s.Jump != "none":
		return p.jump(ctx, s)
	case s.proxyCommand != "":
		return proxy(s.proxyCommand)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.endpoint())
	if err != nil {
		return nil, &UnreachableError{err}
	}
	return conn, nil
}

// jump connects through the last jump host, which is reached through those before it.
func (p *Pool) jump(ctx context.Context, s *settings) (net.Conn, error) {
	earlier, last := "", s.Jump
	if comma := strings.LastIndex(last, ","); comma >= 0 {
		earlier, last = last[:comma], last[comma+1:]
	}
	via, err := ParseTarget(strings.TrimSpace(last))
	if err != nil {
		return nil, fmt.Errorf("jump host: %w", err)
	}
	via.Jump = earlier
	jumps, _ := ctx.Value(jumpsKey{}).(int)
	if jumps == maxJumps || via.Address == s.Address && via.Port == 0 {
		return nil, errors.New("its jump hosts form a loop")
	}
	connection, err := p.Host(via).connect(context.WithValue(ctx, jumpsKey{}, jumps+1))
	if err != nil {
		return nil, fmt.Errorf("jump host %w", err)
	}
	conn, err := connection.DialContext(ctx, "tcp", s.endpoint())
	if err != nil {
		return nil, &UnreachableError{fmt.Errorf("through %s: %w", via.Address, err)}
	}
	return conn, nil
}

// proxy runs a ProxyCommand, until the connection that it carries is closed.
func proxy(command string) (net.Conn, error) {
	local, remote := net.Pipe()
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, "sh", "-c", "exec "+command)
	cmd.Stdout, cmd.WaitDelay = remote, time.Second
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return nil, fmt.Errorf("ProxyCommand: %w", err)
	}
	go func() {
		_, _ = io.Copy(stdin, remote)
		kill()
	}()
	go func() {
		_ = cmd.Wait()
		_ = remote.Close()
	}()
	return local, nil
}
