package source

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/source/sourcetest"
)

func TestAChartOfARegistryIsPinnedByItsManifest(t *testing.T) {
	u := newUser(t)
	registry := sourcetest.NewRegistry(t, false)
	archive := sourcetest.PackageChart(t, t.TempDir(), "web", "1.0.0+build.7", "original")
	web := chartIn(registry.PushChart(t, archive), "^1")
	u.expectVersion(u.lock(web), "1.0.0+build.7")

	registry.PushChart(t, sourcetest.PackageChart(t, t.TempDir(), "web", "1.0.0+build.7", "replaced"))
	registry.PushChart(t, sourcetest.PackageChart(t, t.TempDir(), "web", "2.0.0", "original"))
	u.emptyCache()
	found := u.locate(web)
	u.expectFile(found.Path, u.read(archive))
	u.expectOutdated(web, Versions{Locked: "1.0.0+build.7", Allowed: "1.0.0+build.7", Latest: "2.0.0"})

	u.lockIsRefused(chartIn(web.Repo, "3.0.0"), "the newest are 2.0.0")
	u.lockIsRefused(chartIn(web.Repo+"/other", "1.0.0"), "has no charts/other/web")
	u.lockIsRefused(Source{Taskserv, web.Location}, "it is not a taskserv")

	hex := strings.TrimPrefix(found.Digest, "sha256:")
	stored := filepath.Join(registry.Storage, "docker/registry/v2/blobs/sha256", hex[:2], hex, "data")
	u.must(os.WriteFile(stored, make([]byte, len(u.read(archive))), 0o600))
	u.expectFile(u.locate(web).Path, u.read(archive))
	u.emptyCache()
	u.locateIsRefused(web, "but sent other content")
}

func TestHelmsOrDockersLoginOpensAPrivateRegistry(t *testing.T) {
	u := newUser(t)
	registry := sourcetest.NewRegistry(t, true)
	web := chartIn(registry.PushChart(t, sourcetest.PackageChart(t, t.TempDir(), "web", "1.0.0", "original")), "1.0.0")
	u.lockIsRefused(web, "docker login "+registry.Host)

	dockerLogin := func(password string) {
		login := base64.StdEncoding.EncodeToString([]byte(sourcetest.User + ":" + password))
		sourcetest.Files{"docker/config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry.Host, login)}.Write(t, u.home)
	}
	dockerLogin(sourcetest.Password)
	u.upgrade(web)
	dockerLogin("expired")
	u.lockIsRefused(web, "refused access")

	sourcetest.Run(t, "", "helm", "registry", "login", registry.Host, "--plain-http", "--username", sourcetest.User, "--password", sourcetest.Password)
	u.upgrade(web)
	u.expectNoPassword(u.read(u.dir, LockFile))
}

func TestOnlyLoopbackMaySpeakPlainHTTP(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "127.0.0.1": true, "::1": true, "192.0.2.1": false, "localhost.example.com": false, "127.0.0.1.example.com": false,
	} {
		if isLoopback(host) != want {
			t.Errorf("%s: want %v", host, want)
		}
	}
}

func (u *user) push(files sourcetest.Files, to Location) (bool, error) {
	root, err := os.OpenRoot(files.Write(u, u.TempDir()))
	u.must(err)
	defer root.Close()
	packed, err := Pack(root.FS(), to)
	if err != nil {
		return false, err
	}
	return u.store().Push(u.Context(), packed)
}

func TestAPushedTaskservComesBackWithoutItsHiddenFiles(t *testing.T) {
	u := newUser(t)
	web := Source{Taskserv, Location{Repo: "oci://" + sourcetest.NewRegistry(t, false).Host + "/taskservs", Name: "web", Version: "1.0.0"}}
	files := sourcetest.Files{"taskserv.ncl": "{}", "bin/run": "#!/bin/sh", "bin/same": "-> run", ".env": "KEY=1", ".git/config": ""}
	for _, want := range []bool{true, false} {
		if pushed, err := u.push(files, web.Location); pushed != want || err != nil {
			t.Fatalf("pushed is %v, %v; want %v", pushed, err, want)
		}
	}
	_, err := u.push(sourcetest.Files{"taskserv.ncl": "{ a = 1 }"}, web.Location)
	u.expectError(err, "published with other content")

	found := u.lock(web)
	want, err := treeDigest(sourcetest.Files{"taskserv.ncl": "{}", "bin/run": "#!/bin/sh", "bin/same": "#!/bin/sh"}.Write(t, t.TempDir()))
	if found.Digest != want || err != nil {
		t.Errorf("got other files than were pushed: %v\n%s", err, sourcetest.Run(t, found.Path, "ls", "-lAR"))
	}

	outside := filepath.Join(sourcetest.Files{"key": "private"}.Write(t, t.TempDir()), "key")
	web.Version = "2.0.0"
	_, err = u.push(sourcetest.Files{"key": "-> " + outside}, web.Location)
	u.expectError(err, "key: path escapes")
	web.Version = "^2"
	_, err = u.push(files, web.Location)
	u.expectError(err, "must have three numbers")
}
