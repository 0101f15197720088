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
	"regexp"
	"strings"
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

func join(url, token string, s *secrets) bool {
	request := must(http.NewRequest("GET", url, nil))
	request.Header.Set("Authorization", token)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Do(request)
	if err == nil {
		defer response.Body.Close()
		err = json.NewDecoder(response.Body).Decode(s)
	}
	if err != nil {
		log.Print("Waiting to retrieve agent configuration; server is not ready")
	}
	return err == nil
}

// isBootstrapToken checks a token against its Secret, as Kubernetes does.
func isBootstrapToken(token string) bool {
	credentials, ours := strings.CutPrefix(token, "K10standin::")
	id, secret, _ := strings.Cut(credentials, ".")
	var stored struct {
		Type string
		Data map[string][]byte
	}
	return ours && regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`).MatchString(credentials) &&
		get("/api/v1/namespaces/kube-system/secrets/bootstrap-token-"+id, &stored) && stored.Type == "bootstrap.kubernetes.io/token" &&
		string(stored.Data["token-id"]) == id && string(stored.Data["token-secret"]) == secret && string(stored.Data["usage-bootstrap-authentication"]) == "true"
}

// serve answers on port 6443, under the configured names only.
func (c config) serve(s secrets) {
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: c.Name}, NotAfter: time.Now().Add(time.Hour)}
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
		case r.URL.Path == "/join/server" && given == s.Token:
			check(json.NewEncoder(w).Encode(s))
		case r.URL.Path == "/join/agent" && (given == s.Token || isBootstrapToken(given)):
			fmt.Fprint(w, "{}")
		case given == "Bearer "+s.Admin:
			r.Header.Del("Authorization")
			api.ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))

	write(data+"/server/token", []byte(s.Token+"\n"))
	_ = os.Symlink(data+"/server/token", data+"/server/agent-token")
	serveEtcd(s, signed, api)
	write(etc+"/k3s.yaml", fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: default
clusters: [{name: default, cluster: {server: "https://127.0.0.1:6443", certificate-authority-data: %s}}]
contexts: [{name: default, context: {cluster: default, user: default}}]
users: [{name: default, user: {token: %s}}]
`, base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Authority})), s.Admin))
}

// serveEtcd is etcd's JSON gateway. k3s has it on a port of its own, for clients with a certificate.
func serveEtcd(s secrets, certificate []byte, api http.Handler) {
	dir := data + "/server/tls/etcd/"
	write(dir+"server-ca.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Authority}))
	write(dir+"client.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	write(dir+"client.key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(s.Key))}))
	go http.Serve(must(tls.Listen("tcp", "127.0.0.1:2382", &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: s.Key}}, ClientAuth: tls.RequireAnyClientCert,
	})), api)
}
