package source

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planrun/planrun/internal/source/sourcetest"
)

func TestAURLIsPinnedByItsContent(t *testing.T) {
	u := newUser(t)
	dir := sourcetest.Files{"a.yaml": "abc"}.Write(t, t.TempDir())
	file := manifestsAt(withLogin(sourcetest.Serve(t, sourcetest.Private(sourcetest.Folder(dir))).URL) + "/a.yaml")
	first := u.lock(file)
	if want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("abc"))); first.Digest != want {
		t.Errorf("got %s, want %s", first.Digest, want)
	}
	u.expectOutdated(file, Versions{})

	sourcetest.Files{"a.yaml": "changed"}.Write(t, dir)
	u.expectFile(u.locate(file).Path, "abc")
	changed, _ := fileDigest(filepath.Join(dir, "a.yaml"))
	u.expectOutdated(file, Versions{Locked: first.Digest, Allowed: changed, Latest: changed})
	u.emptyCache()
	u.locateIsRefused(file, "its content has changed")
}

func TestABadDownloadIsRefusedAndLeavesNothing(t *testing.T) {
	u := newUser(t)
	routes := http.NewServeMux()
	routes.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for chunk, err := make([]byte, 1<<20), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	})
	routes.HandleFunc("/announced", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99999999999") })
	routes.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "1000")
		_, _ = w.Write(make([]byte, 500))
	})
	routes.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "\n<!DOCTYPE html>") })
	routes.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	server := sourcetest.Serve(t, routes)
	for path, want := range map[string]string{
		"/endless": "limit of 32 MiB", "/announced": "limit of 32 MiB", "/cut": "unexpected EOF",
		"/page": "it is a web page", "/loop": "redirected 10 times", "/missing": "answered 404",
	} {
		u.lockIsRefused(manifestsAt(server.URL+path), want)
	}
	if left, _ := filepath.Glob(filepath.Join(u.home, "cache", "sources", "*", "*")); len(left) > 0 {
		t.Errorf("the cache holds %v", left)
	}
	if _, err := os.Stat(filepath.Join(u.dir, LockFile)); err == nil {
		t.Error("a lock file was written")
	}
}

func TestABusyServerIsAskedAgain(t *testing.T) {
	u := newUser(t)
	var requests atomic.Int32
	server := sourcetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, "content")
	}))
	u.expectFile(u.lock(manifestsAt(server.URL)).Path, "content")
}

func TestARedirectMayNotDropTLS(t *testing.T) {
	plain := sourcetest.Serve(t, http.NotFoundHandler())
	secure := httptest.NewTLSServer(http.RedirectHandler(plain.URL, http.StatusFound))
	defer secure.Close()
	response, err := newClient(secure.Client().Transport.(*http.Transport).TLSClientConfig).Get(secure.URL)
	if err == nil {
		response.Body.Close()
	}
	if err == nil || !strings.Contains(err.Error(), "from HTTPS to plain HTTP") {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatStopsSendingIsGivenUp(t *testing.T) {
	server := sourcetest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}))
	client := &http.Client{Transport: stallGuard{server.Client().Transport, 100 * time.Millisecond}}
	for _, path := range []string{"/headers", "/body"} {
		response, err := client.Get(server.URL + path)
		if err == nil {
			_, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "sent nothing for") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestALongDownloadSaysHowFarItIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said []string
		p := &progress{report: func(message string) { said = append(said, message) }}
		body := p.meter("web", strings.NewReader(strings.Repeat("a", 4<<20)), maxDownload)
		for range 4 {
			time.Sleep(progressInterval / 2)
			_, _ = body.Read(make([]byte, 1<<20))
		}
		if got := strings.Join(said, "; "); got != "Fetching web: 2.0 MiB so far; Fetching web: 4.0 MiB so far" {
			t.Errorf("it said %q", got)
		}
	})
}
