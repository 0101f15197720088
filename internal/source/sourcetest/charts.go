package sourcetest

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
)

// PackageChart has Helm package a chart of one ConfigMap, which holds the text. It returns the archive in dir.
func PackageChart(t testing.TB, dir, name, version, text string) string {
	t.Helper()
	chart := Files{
		"Chart.yaml":            "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n",
		"templates/config.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  text: " + text + "\n",
	}.Write(t, t.TempDir())
	run(t, Environment(t.TempDir()), dir, "helm", "package", chart)
	return filepath.Join(dir, name+"-"+version+".tgz")
}

// IndexCharts has Helm write dir's index.yaml.
func IndexCharts(t testing.TB, dir string, options ...string) {
	t.Helper()
	run(t, Environment(t.TempDir()), dir, "helm", append([]string{"repo", "index", "."}, options...)...)
}

// Serve starts a web server, and stops it when the test ends.
func Serve(t testing.TB, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// Folder serves the files of dir.
func Folder(dir string) http.Handler { return http.FileServer(http.Dir(dir)) }

// Private asks for [User] and [Password].
func Private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != User || password != Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
