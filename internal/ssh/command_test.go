package ssh_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/planrun/planrun/internal/ssh"
	"github.com/planrun/planrun/internal/ssh/sshtest"
)

func start(t *testing.T) (*ssh.Host, *sshtest.Server) {
	t.Helper()
	client := sshtest.NewClient(t)
	server := client.Host()
	return open(t, ssh.Options{ConfigFile: client.ConfigFile}, server.Destination()), server
}

func TestVariablesAndInputArriveUnchangedAndOutsideAnyCommandLine(t *testing.T) {
	host, server := start(t)
	server.Program("sudo", `echo "$*" >"$HOME/sudo.log"; shift; exec "$@"`)
	value, input := "s3cret '$(touch x)' `id` \"\\n\\c\" %s\n\nü", "\x00raw\\n\n"
	out, err := host.Run(t.Context(), ssh.Command{Script: `printf %s "$VALUE"; cat`, Env: map[string]string{"VALUE": value}, Stdin: strings.NewReader(input)})
	if err != nil || out != value+input {
		t.Errorf("got %q and error %v, want %q", out, err, value+input)
	}
	if logged := server.Read("sudo.log"); logged == "" || strings.Contains(logged, "s3cret") {
		t.Errorf("sudo saw %q", logged)
	}
}

func TestWhatALoginPrintsIsNoPartOfTheOutput(t *testing.T) {
	host, server := start(t)
	server.Program("sudo", `printf 'Welcome\nback'; shift; exec "$@"`)
	if out, err := host.Run(t.Context(), ssh.Command{Script: "printf abc"}); err != nil || out != "abc" {
		t.Errorf("got %q and error %v", out, err)
	}
	server.Program("sudo", `echo Please log in as another user`)
	_, err := host.Run(t.Context(), ssh.Command{Script: "true"})
	wantError(t, err, "the login did not run the command", "Please log in as another user")
}

func TestAFailureShowsTheEndOfTheOutputButNotASecretOne(t *testing.T) {
	host, _ := start(t)
	_, err := host.Run(t.Context(), ssh.Command{Script: "echo s3cret; seq 100 >&2; false; echo not reached >&2", Secret: true})
	wantError(t, err, "exit status 1", "\n  100")
	if text := fmt.Sprint(err); strings.Contains(text, "s3cret") || strings.Contains(text, "50") || strings.Contains(text, "not reached") {
		t.Errorf("got %s", text)
	}
}

func TestSudoThatWantsAPasswordIsExplained(t *testing.T) {
	host, server := start(t)
	server.Program("sudo", `echo "sudo: a password is required" >&2; exit 1`)
	wantError(t, host.CheckRoot(t.Context()), "a password is required", "NOPASSWD")
}

func TestCancellingStopsTheRemoteCommand(t *testing.T) {
	host, server := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := host.Run(ctx, ssh.Command{Script: `trap 'echo yes >"$HOME/stopped"' TERM; sleep 60 & echo started; wait`, Log: func(string) { cancel() }})
	wantError(t, err, "still running", "started")
	for deadline := time.Now().Add(30 * time.Second); server.Read("stopped") == ""; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the command got no signal")
		}
	}
}

func TestAHostThatGoesSilentEndsItsCommand(t *testing.T) {
	client := sshtest.NewClient(t)
	server := client.Host()
	client.Configure("ServerAliveInterval 1")
	host := open(t, ssh.Options{ConfigFile: client.ConfigFile}, server.Destination())
	// The script freezes the sshd that serves it, and wakes it after the client has given up.
	_, err := host.Run(t.Context(), ssh.Command{AsUser: true, Script: `
		sshd=$PPID; until ps -o args= -p $sshd | grep -q sshd; do sshd=$(ps -o ppid= -p $sshd); done
		kill -STOP $sshd; until [ -e "$HOME/wake" ]; do sleep 0.1; done; kill -CONT $sshd`})
	server.Write("wake", "")
	if !ssh.IsUnreachable(err) {
		t.Errorf("got %v, want a lost connection", err)
	}
}

func TestAServerThatNeverGreetsIsUnreachable(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	client := sshtest.NewClient(t)
	client.Configure("ConnectTimeout 1")
	if err := open(t, ssh.Options{ConfigFile: client.ConfigFile}, listener.Addr().String()).CheckRoot(t.Context()); !ssh.IsUnreachable(err) {
		t.Errorf("got %v, want no answer", err)
	}
}

func TestATunnelReachesWhatTheHostReaches(t *testing.T) {
	host, _ := start(t)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	defer web.Close()
	tunnel, err := host.Forward(t.Context(), web.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer tunnel.Close()
	response, err := web.Client().Get("http://" + tunnel.Address())
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != "hello" {
		t.Errorf("got %q", body)
	}
}

func TestStreamedOutputHasNoLimitAndAFailedWriteStopsTheCommand(t *testing.T) {
	host, _ := start(t)
	var out strings.Builder
	if _, err := host.Run(t.Context(), ssh.Command{Script: "head -c 34000000 /dev/zero", Stdout: &out}); err != nil || out.Len() != 34000000 {
		t.Errorf("got %d bytes and error %v", out.Len(), err)
	}
	reader, closed := io.Pipe()
	_ = reader.Close()
	_, err := host.Run(t.Context(), ssh.Command{Script: "yes", Stdout: closed})
	wantError(t, err, io.ErrClosedPipe.Error())
}
