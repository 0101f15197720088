package cluster_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// schemathesis tests the server against the published file.
func (f *front) schemathesis(args ...string) {
	f.t.Helper()
	spec, err := filepath.Abs("../../docs/openapi.yaml")
	f.must(err)
	config := fmt.Sprintf("[parameters]\nns = \"default\"\ncluster = %q\nnode = \"%[1]s-added-1-2\"\n", f.name)
	f.must(os.WriteFile(filepath.Join(f.dir, "schemathesis.toml"), []byte(config), 0o600))
	// A request that fits the schema may still be wrong for the cluster, so it need not be accepted.
	cmd := exec.CommandContext(f.t.Context(), "schemathesis", append([]string{
		"run", spec, "--url", f.base, "--header", "Authorization: Bearer " + token, "--checks", "all", "--exclude-checks", "positive_data_acceptance",
		"--seed", "1", "--generation-database", "none", "--max-redirects", "0", "--request-timeout", "120", "--max-response-time", "120",
		"--suppress-health-check", "too_slow",
	}, args...)...)
	cmd.Dir, cmd.Env = f.dir, append(os.Environ(), "NO_PROXY=*", "no_proxy=*")
	out, err := cmd.CombinedOutput()
	f.t.Logf("%s", out)
	f.must(err)
}

func TestTheServerKeepsToItsOpenAPIFile(t *testing.T) {
	f := served(t, 2, "")
	// The examples add a node and remove it.
	f.schemathesis("--phases", "examples")
	f.wantLog("", "join added-1-2, delete added-1-2")

	// While a change is held, each generated one that is well formed gets its 409 at once.
	done := f.sendHeld(1, "join", func() answer { return f.post(oneWorker) })
	f.schemathesis("--phases", "coverage,fuzzing", "--max-examples", "25")
	f.remove(f.hosts[1], "hold-join")
	f.wantListed(<-done, "control-plane-1 Running, added-1-3 Running +")
}

func TestBadRequestsAreRefusedAndSlowOnesCutOff(t *testing.T) {
	fixture := newFixture(t, 1)
	fixture.declare("")
	f := fixture.serve()
	nodes, err := url.Parse(f.nodes)
	f.must(err)
	slow, err := net.Dial("tcp", nodes.Host)
	f.must(err)
	defer slow.Close()
	fmt.Fprintf(slow, "POST %s HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\nContent-Length: 9\r\n\r\n{", nodes.Path, token)

	for body, want := range map[string]string{
		``:                               "the body is empty",
		`[]`:                             "the body cannot be this array",
		`{}`:                             "is for 0 nodes",
		`{} {}`:                          "goes on after its end",
		`{"workers": []}`:                `unknown field "workers"`,
		`{"worker": {"count": 1}}`:       "worker cannot be this object",
		`{"worker": [{"count": 1}, {}]}`: "worker[1].count must be from 1 to 100",
		`{"worker": [{"count": 60}, {"count": 41}]}`:               "is for 101 nodes",
		`{"worker": [{"count": 1, "spec": "--large"}]}`:            "worker[0].spec must be",
		`{"worker": [{"count": 1, "rootDisk": {"type": "gp3"}}]}`:  "does not choose a disk's type",
		`{"worker": [{"count": 1, "rootDisk": {"size": "50GB"}}]}`: "rootDisk.size must be",
	} {
		f.want(http.StatusBadRequest, want, f.post(body))
	}
	f.want(http.StatusRequestEntityTooLarge, "over 64 KiB", f.post(strings.Repeat(" ", 64<<10)+oneWorker))
	f.want(http.StatusUnauthorized, "Bearer", f.post(oneWorker, "Authorization", "Bearer "+token+"x"))
	f.want(http.StatusBadRequest, "only the cluster", f.get(f.base+"/ns/other/clusters"))
	f.want(http.StatusNotFound, "only the cluster", f.get(f.base+"/ns/default/clusters/other"))
	f.want(http.StatusOK, "", f.get(strings.Replace(f.nodes, "/mcks", "", 1)))
	f.want(http.StatusConflict, "there is no cluster", f.post("\ufeff"+oneWorker+"\r\n"))
	f.wantLog("")

	if reply, err := io.ReadAll(slow); !strings.HasPrefix(string(reply), "HTTP/1.1 408") {
		t.Errorf("a client that stalls got %q and %v", reply, err)
	}
}
