package source

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planrun/planrun/internal/source/sourcetest"
)

func publishCharts(t *testing.T, dir string, versions ...string) string {
	for _, version := range versions {
		sourcetest.PackageChart(t, dir, "web", version, "original")
	}
	sourcetest.IndexCharts(t, dir)
	return dir
}

func TestARangeStaysPinnedUntilAnUpgrade(t *testing.T) {
	u := newUser(t)
	dir := publishCharts(t, t.TempDir(), "1.2.0", "1.10.0", "1.11.0-rc.1")
	server := sourcetest.Serve(t, http.StripPrefix("/stable", sourcetest.Folder(dir)))
	web := chartIn(server.URL+"/stable", "^1.2")
	u.locateIsRefused(web, "run `planrun lock`")

	found := u.lock(web)
	u.expectVersion(found, "1.10.0")
	u.expectFile(found.Path, u.read(dir, "web-1.10.0.tgz"))
	u.expectOutdated(web, Versions{})
	if !strings.Contains(strings.Join(u.said, "\n"), "Fetching "+server.URL+"/stable/web-1.10.0.tgz") {
		t.Errorf("the progress was %q", u.said)
	}

	publishCharts(t, dir, "1.12.0", "2.0.0")
	u.expectVersion(u.lock(web), "1.10.0")
	u.expectOutdated(web, Versions{Locked: "1.10.0", Allowed: "1.12.0", Latest: "2.0.0"})
	u.expectVersion(u.upgrade(web), "1.12.0")

	u.lockIsRefused(chartIn(web.Repo, "3.x"), "the newest are 2.0.0, 1.12.0")
	u.lockIsRefused(Source{Chart, Location{Repo: web.Repo, Name: "webb", Version: "1"}}, `did you mean "web"`)
	u.lockIsRefused(chartIn(server.URL, "1"), "/index.yaml answered 404")

	server.Close()
	u.expectVersion(u.lock(web), "1.12.0")
}

func TestAChartThatDiffersFromItsDigestIsRefused(t *testing.T) {
	u := newUser(t)
	dir := publishCharts(t, t.TempDir(), "1.0.0")
	web := chartIn(sourcetest.Serve(t, sourcetest.Folder(dir)).URL, "1.0.0")
	first := u.lock(web)

	sourcetest.PackageChart(t, dir, "web", "1.0.0", "replaced")
	u.emptyCache()
	u.locateIsRefused(web, "its content has changed")
	u.lockIsRefused(web, "its repository lists it as "+first.Digest)

	sourcetest.IndexCharts(t, dir)
	_, err := u.tryLock(false, web)
	u.expectError(err, "its content has changed")
	if u.upgrade(web).Digest == first.Digest {
		t.Error("the upgrade kept the digest")
	}
}

func TestHelmsLoginAndAuthorityOpenAPrivateRepository(t *testing.T) {
	u := newUser(t)
	server := httptest.NewTLSServer(sourcetest.Private(sourcetest.Folder(publishCharts(t, t.TempDir(), "1.0.0"))))
	defer server.Close()
	web := chartIn(server.URL, "1.0.0")
	u.lockIsRefused(web, "certificate")

	authority := filepath.Join(u.home, "ca.pem")
	u.must(os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	sourcetest.Run(t, "", "helm", "repo", "add", "private", server.URL+"/", "--ca-file", authority,
		"--username", sourcetest.User, "--password", sourcetest.Password)
	u.expectVersion(u.lock(web), "1.0.0")
	u.expectNoPassword(u.read(u.dir, LockFile))
}

func TestALoginGoesOnlyToTheRepositorysOwnHost(t *testing.T) {
	u := newUser(t)
	dir := publishCharts(t, t.TempDir(), "1.0.0")
	var logins atomic.Int32
	mirror := sourcetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			logins.Add(1)
		}
		sourcetest.Folder(dir).ServeHTTP(w, r)
	}))
	routes := http.NewServeMux()
	routes.Handle("/index.yaml", sourcetest.Folder(dir))
	routes.Handle("/web-1.0.0.tgz", http.RedirectHandler(mirror.URL+"/web-1.0.0.tgz", http.StatusFound))
	repo := sourcetest.Serve(t, sourcetest.Private(routes)).URL
	u.lockIsRefused(chartIn(repo, "1.0.0"), "helm repo add NAME "+repo)

	u.lock(chartIn(withLogin(repo), "1.0.0"))
	sourcetest.IndexCharts(t, dir, "--url", mirror.URL)
	u.upgrade(chartIn(withLogin(repo), "1.0.0"))
	if logins.Load() > 0 {
		t.Error("the mirror got the login")
	}
	u.expectNoPassword(u.read(u.dir, LockFile))
}

func TestAnIndexMayListAChartOfARegistry(t *testing.T) {
	u := newUser(t)
	archive := sourcetest.PackageChart(t, t.TempDir(), "web", "1.0.0", "original")
	repo := sourcetest.NewRegistry(t, false).PushChart(t, archive)
	index := sourcetest.Files{"index.yaml": "entries:\n  web:\n  - {version: 1.0.0, urls: ['" + repo + "/web:1.0.0']}\n"}
	web := chartIn(sourcetest.Serve(t, sourcetest.Folder(index.Write(t, t.TempDir()))).URL, "1.x")
	u.lock(web)
	u.emptyCache()
	u.expectFile(u.locate(web).Path, u.read(archive))
}

func TestAVersionIsChosenAsHelmWould(t *testing.T) {
	available := []string{"latest", "20260101", "v1.2.0", "1.3.0+b", "1.3.0+a", "2.0.0-rc.1", "0.9.0"}
	for wanted, want := range map[string]string{
		"1.2.0": "v1.2.0", "1.2": "v1.2.0", "1.3.0+a": "1.3.0+a", "*": "1.3.0+b", "<1": "0.9.0", ">=2.0.0-0": "2.0.0-rc.1", "2.0.0-rc.1": "2.0.0-rc.1",
	} {
		if got, err := choose(wanted, available); got != want {
			t.Errorf("%s: got %s, %v; want %s", wanted, got, err, want)
		}
	}
}
