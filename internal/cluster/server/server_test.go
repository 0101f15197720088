package server

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"
)

// Nothing is bound here.
func TestOnlyLoopbackIsServedInTheClearUnlessAsked(t *testing.T) {
	for endpoint, want := range map[Endpoint]string{
		{Address: DefaultAddress}:                       "",
		{Address: "[::1]:1470"}:                         "",
		{Address: ":1470"}:                              "not on loopback",
		{Address: "0.0.0.0:1470"}:                       "not on loopback",
		{Address: "192.0.2.1:1470"}:                     "not on loopback",
		{Address: ""}:                                   "not on loopback",
		{Address: ":1470", Insecure: true}:              "",
		{Address: ":1470", CertFile: "c", KeyFile: "k"}: "",
		{Address: DefaultAddress, KeyFile: "k"}:         "go together",
		{Address: "1470"}:                               "HOST:PORT",
	} {
		if _, err := endpoint.resolve(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", endpoint, err, want)
		}
	}
}

func TestWithACertificateItServesHTTPS(t *testing.T) {
	endpoint := Endpoint{Address: "127.0.0.1:0", CertFile: filepath.Join(t.TempDir(), "cert"), KeyFile: filepath.Join(t.TempDir(), "key")}
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	roots, poolErr := cert.NewPoolFromBytes(certificate)
	if err := errors.Join(err, poolErr, os.WriteFile(endpoint.CertFile, certificate, 0o600), os.WriteFile(endpoint.KeyFile, key, 0o600)); err != nil {
		t.Fatal(err)
	}
	listener, url, err := endpoint.Listen()
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: (&Server{}).handler(t.Context())}}
	server.Start()
	defer server.Close()
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for path, want := range map[string]int{"/healthy": http.StatusOK, "/ns/default/clusters": http.StatusUnauthorized, "/other": http.StatusUnauthorized} {
		response, err := client.Get(url + path)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want || response.TLS == nil {
			t.Errorf("%s%s: got %s, want %d over TLS", url, path, response.Status, want)
		}
	}
}
