//go:build compat

package compat

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The release would take added nodes for those of a pool that is no longer declared, and wipe them.
func TestTheReleaseRefusesAClusterWithAddedNodes(t *testing.T) {
	t.Parallel()
	host, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer host.Close()
	p := newProject(t)
	check(t, os.CopyFS(filepath.Join(p.dir, ".planrun/home"), os.DirFS(filepath.Join(current.source, "internal/cluster/testdata/format-2"))))
	const file = `{ name = "home", class.distribution = "k3s", version = "v1.34.1+k3s1", hosts.a = { address = "127.0.0.1", port = %d } }`
	check(t, os.WriteFile(filepath.Join(p.dir, "cluster.ncl"), fmt.Appendf(nil, file, host.Addr().(*net.TCPAddr).Port), 0o600))
	out, err := p.command(t.Context(), released.program, "cluster apply").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "upgrade planrun") {
		t.Errorf("got %v, and\n%s", err, out)
	}
}
