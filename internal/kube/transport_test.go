package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
)

// A tokenServer accepts only the token "good", and echoes what it is sent.
type tokenServer struct {
	t      *testing.T
	dir    string
	config *rest.Config

	mu     sync.Mutex
	tokens []string
}

func newTokenServer(t *testing.T) *tokenServer {
	t.Parallel()
	s := &tokenServer{t: t, dir: t.TempDir()}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		token := strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
		s.mu.Lock()
		s.tokens = append(s.tokens, token)
		s.mu.Unlock()
		if token != "good" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.Copy(w, request.Body)
	}))
	t.Cleanup(server.Close)
	s.config = &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	return s
}

// plugin makes the client log in with a script, which runs in s.dir and sets $token.
func (s *tokenServer) plugin(script string) {
	const version = "client.authentication.k8s.io/v1"
	script = fmt.Sprintf(`cd "$0"; %s; printf '{"apiVersion": "%s", "kind": "ExecCredential", "status": {"token": "%%s"}}' "$token"`, script, version)
	s.config.ExecProvider = &api.ExecConfig{APIVersion: version, Command: "sh", Args: []string{"-c", script, s.dir}, InteractiveMode: api.NeverExecInteractiveMode}
}

func (s *tokenServer) write(name, content string) {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s *tokenServer) connect(fence Fence) *Client {
	s.t.Helper()
	client, err := New(s.config)
	if err == nil {
		client, err = client.Fenced(fence)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return client
}

func (s *tokenServer) wantTokens(want ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.tokens, want) {
		s.t.Errorf("the server was sent the tokens %q, want %q", s.tokens, want)
	}
}

func createConfigMap(ctx context.Context, client *Client) error {
	ref := ConfigMaps.Ref("default", "example")
	_, err := client.Create(ctx, ref, ref.New(), Write{})
	return err
}

func TestALoginMayTakeLongerThanAReply(t *testing.T) {
	s := newTokenServer(t)
	s.plugin(fmt.Sprintf("sleep %.0f; token=good", firstReplyTimeout.Seconds()+1))
	if err := createConfigMap(t.Context(), s.connect(nil)); err != nil {
		t.Error(err)
	}
	s.wantTokens("good")
}

func TestALoginThatHangsEndsWithTheContext(t *testing.T) {
	s := newTokenServer(t)
	s.write("hang", "")
	s.plugin(`while [ -e "$0/hang" ]; do sleep 0.1; done`)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := createConfigMap(ctx, s.connect(nil)); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "credential plugin") {
		t.Errorf("got %v, want a timeout that names the plugin", err)
	}
	s.wantTokens()
}

func TestARejectedWriteIsRepeatedWithThePluginsNewToken(t *testing.T) {
	s := newTokenServer(t)
	s.plugin("token=expired; [ -e ran ] && token=good; touch ran")
	if err := createConfigMap(t.Context(), s.connect(nil)); err != nil {
		t.Error(err)
	}
	s.wantTokens("expired", "good")
}

func TestARejectedWriteIsRepeatedWithTheFilesNewToken(t *testing.T) {
	s := newTokenServer(t)
	s.write("token", "expired")
	s.config.BearerToken, s.config.BearerTokenFile = "expired", filepath.Join(s.dir, "token")
	client := s.connect(nil)
	s.write("token", "good")
	if err := createConfigMap(t.Context(), client); err != nil {
		t.Error(err)
	}
	s.wantTokens("expired", "good")
}

func TestASecondRejectionIsFinal(t *testing.T) {
	s := newTokenServer(t)
	s.plugin("token=wrong")
	if err := createConfigMap(t.Context(), s.connect(nil)); !apierrors.IsUnauthorized(err) {
		t.Errorf("got %v, want a 401", err)
	}
	s.wantTokens("wrong", "wrong")
}

func TestNothingIsWrittenIfTheLockIsLostDuringALogin(t *testing.T) {
	for name, write := range map[string]func(context.Context, *Client) error{
		"create": createConfigMap,
		"exec": func(ctx context.Context, client *Client) error {
			return client.Exec(ctx, Pods.Ref("default", "example"), "app", []string{"true"}, io.Discard, io.Discard)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTokenServer(t)
			s.plugin("touch logged-in; token=good")
			lost := errors.New("the lock is lost")
			client := s.connect(func(context.Context) error {
				if _, err := os.Stat(filepath.Join(s.dir, "logged-in")); err == nil {
					return lost
				}
				return nil
			})
			if err := write(t.Context(), client); !errors.Is(err, lost) {
				t.Errorf("got %v, want the fence's error", err)
			}
			s.wantTokens()
		})
	}
}
