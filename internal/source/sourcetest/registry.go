package sourcetest

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
)

// A Registry is a running docker-registry, which speaks plain HTTP.
type Registry struct {
	// Host has the port, and Storage is the folder of what was pushed.
	Host, Storage string
	// Stop ends it before the test does.
	Stop func()
}

// NewRegistry starts a registry. A private one asks for [User] and [Password].
func NewRegistry(t testing.TB, private bool) *Registry {
	t.Helper()
	dir := t.TempDir()
	files := Files{"config.yml": fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: '127.0.0.1:0'}\n", dir)}
	if private {
		hash, err := bcrypt.GenerateFromPassword([]byte(Password), bcrypt.MinCost)
		must(t, err)
		files["htpasswd"] = User + ":" + string(hash) + "\n"
		files["config.yml"] += "auth: {htpasswd: {realm: test, path: htpasswd}}\n"
	}
	command := exec.Command("docker-registry", "serve", "config.yml")
	command.Dir, command.Env = files.Write(t, dir), []string{} // REGISTRY_ variables would override the file
	log, err := command.StderrPipe()
	must(t, err)
	if err := command.Start(); err != nil {
		t.Fatalf("%v: run `tools/install docker-registry`", err)
	}
	stop := sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait() // it was killed
	})
	t.Cleanup(stop)
	defer time.AfterFunc(time.Minute, stop).Stop()

	var said strings.Builder
	listening := regexp.MustCompile(`listening on (127\.0\.0\.1:[0-9]+)`)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return &Registry{Host: match[1], Storage: dir, Stop: stop}
		}
		said.WriteString(lines.Text() + "\n")
	}
	t.Fatalf("docker-registry did not start:\n%s", &said)
	return nil
}

// PushChart has Helm push an archive to oci://HOST/charts, and returns that address.
func (r *Registry) PushChart(t testing.TB, archive string) string {
	t.Helper()
	repo := "oci://" + r.Host + "/charts"
	run(t, Environment(t.TempDir()), "", "helm", "push", archive, repo, "--plain-http", "--username", User, "--password", Password)
	return repo
}
