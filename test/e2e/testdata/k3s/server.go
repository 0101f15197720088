package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// secrets are what the servers share.
type secrets struct {
	Token, Admin string
	Authority    []byte
	Key          ed25519.PrivateKey
}

func newSecrets() secrets {
	s := secrets{Token: "K10standin::server:" + rand.Text(), Admin: rand.Text()}
	_, s.Key, _ = ed25519.GenerateKey(nil)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "k3s"}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	s.Authority = must(x509.CreateCertificate(rand.Reader, authority, authority, s.Key.Public(), s.Key))
	return s
}

func join(server, token string) (s secrets) {
	request := must(http.NewRequest("GET", server+"/join", nil))
	request.Header.Set("Authorization", token)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Do(request)
	if err == nil {
		defer response.Body.Close()
		err = json.NewDecoder(response.Body).Decode(&s)
	}
	if err != nil {
		log.Print("Waiting to retrieve agent configuration; server is not ready")
	}
	return s
}

// serve answers on port 6443, under the configured names only.
func (c config) serve(s secrets) {
	leaf := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	for _, name := range append(c.Names, "127.0.0.1", c.IP) {
		if ip := net.ParseIP(name); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, name)
		}
	}
	signed := must(x509.CreateCertificate(rand.Reader, leaf, must(x509.ParseCertificate(s.Authority)), s.Key.Public(), s.Key))
	listener := must(tls.Listen("tcp", ":6443", &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: s.Key}}}))
	api := httputil.NewSingleHostReverseProxy(must(url.Parse(backend)))
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch given := r.Header.Get("Authorization"); {
		case r.URL.Path == "/ping":
			fmt.Fprint(w, "pong")
		case r.URL.Path == "/join" && given == s.Token:
			check(json.NewEncoder(w).Encode(s))
		case given == "Bearer "+s.Admin:
			r.Header.Del("Authorization")
			api.ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))

	write(data+"/server/token", []byte(s.Token+"\n"))
	write(data+"/server/agent-token", []byte(s.Token+"\n"))
	write(etc+"/k3s.yaml", fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: default
clusters: [{name: default, cluster: {server: "https://127.0.0.1:6443", certificate-authority-data: %s}}]
contexts: [{name: default, context: {cluster: default, user: default}}]
users: [{name: default, user: {token: %s}}]
`, base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Authority})), s.Admin))
}

// deployManifests applies each file once it changes, and deletes nothing.
func deployManifests() {
	applied := map[string]string{}
	for range time.Tick(200 * time.Millisecond) {
		for _, file := range must(filepath.Glob(data + "/server/manifests/*.yaml")) {
			if content, err := os.ReadFile(file); err == nil && string(content) != applied[file] {
				applied[file] = string(content)
				out, _ := exec.Command(os.Args[0], "kubectl", "apply", "--filename", file).CombinedOutput()
				log.Printf("%s", out)
			}
		}
	}
}
