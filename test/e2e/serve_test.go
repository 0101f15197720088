//go:build e2e

package e2e

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
)

const serveToken = "a-token-for-the-lab"

// serve starts `planrun cluster serve`, and returns the URL of the cluster's nodes.
func (s *site) serve() (server *exec.Cmd, nodes string) {
	s.t.Helper()
	server, out, t := s.command(s.t.Context(), "planrun", "cluster", "serve", "--listen", "127.0.0.1:0"), &lockedBuffer{}, s.t
	server.Env, server.Stdout, server.Stderr = append(server.Env, "PLANRUN_SERVE_TOKEN="+serveToken), out, out
	s.must(server.Start())
	t.Cleanup(func() { t.Logf("the server said:\n%s", out) })
	serving := regexp.MustCompile(`serving (\S+)\n`)
	s.eventually("the server", func() bool { return serving.MatchString(out.String()) })
	return server, serving.FindStringSubmatch(out.String())[1] + "/nodes"
}

func (s *site) curl(url string, args ...string) *exec.Cmd {
	return s.command(s.t.Context(), "curl", append([]string{"--disable", "--silent", "--show-error", "--oauth2-bearer", serveToken, url}, args...)...)
}

// answers wants a text in the reply, which it returns.
func (s *site) answers(curl *exec.Cmd, want string) []byte {
	s.t.Helper()
	out, err := curl.CombinedOutput()
	if err != nil || !strings.Contains(string(out), want) {
		s.t.Fatalf("%s got %s (%v), want %q", curl, out, err, want)
	}
	return out
}

// addNodeOverHTTP needs a cluster of one server, whose first free host is the one named.
func (s *site) addNodeOverHTTP(host string) {
	s.step("curl adds a node, though the server is killed while kubeadm joins, and removes it", func() {
		request := []string{"--header", "Idempotency-Key: one", "--data", `{"worker": [{"count": 1}]}`}
		server, nodes := s.serve()
		first := s.curl(nodes, request...)
		s.must(first.Start())
		s.on(host, "timeout 240 sh -c 'until [ -e /etc/kubernetes/planrun/begun ]; do sleep 0.05; done'")
		s.answers(s.curl(nodes, request...), `"code":409`)
		s.must(server.Process.Kill())
		if server.Wait() == nil || first.Wait() == nil {
			s.t.Fatal("the request ended before the server was killed")
		}

		server, nodes = s.serve()
		s.eventually("the request to be finished", func() bool {
			reply := s.answers(s.curl(strings.TrimSuffix(nodes, "/nodes")), `"kind":"Cluster"`)
			return strings.Contains(string(reply), `"status":{"phase":"Provisioned"`)
		})
		var list struct {
			Items []struct{ Name, Phase string }
		}
		s.must(json.Unmarshal(s.answers(s.curl(nodes, request...), "NodeList"), &list))
		if len(list.Items) != 2 || list.Items[1].Phase != "Running" {
			s.t.Fatalf("the nodes are %+v", list.Items)
		}
		added := list.Items[1].Name
		s.wantNodes("", added+" lab-control-plane-1")
		s.planrun("cluster status", "added over HTTP", "lab is as declared")

		s.answers(s.curl(nodes+"/"+added, "--request", "DELETE"), `"code":200`)
		s.wantNodes("", "lab-control-plane-1")
		s.on(host, "test ! -e /var/lib/planrun/machine.json")
		s.must(server.Process.Signal(syscall.SIGTERM))
		s.must(server.Wait())
	})
}
