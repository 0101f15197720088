package ssh_test

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	xssh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/planrun/planrun/internal/ssh"
	"github.com/planrun/planrun/internal/ssh/sshtest"
)

// openSSH runs the real client, which planrun's must agree with.
func openSSH(t *testing.T, client *sshtest.Client, args ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Fatal("this test needs OpenSSH's client")
	}
	out, err := exec.CommandContext(t.Context(), "ssh", append([]string{"-T", "-F", client.ConfigFile, "-o", "BatchMode=yes"}, args...)...).CombinedOutput()
	return string(out), err
}

// certify has the server show a certificate for its ed25519 key.
func certify(t *testing.T, server *sshtest.Server, authority sshtest.Key, principal string, until uint64) {
	t.Helper()
	certificate := &xssh.Certificate{Key: server.HostKeys[0], CertType: xssh.HostCert, ValidPrincipals: []string{principal}, ValidBefore: until}
	signer, err := xssh.NewSignerFromSigner(authority.Private)
	if err != nil || certificate.SignCert(rand.Reader, signer) != nil {
		t.Fatal("the certificate cannot be signed")
	}
	server.Write("sshd/certificate", string(xssh.MarshalAuthorizedKey(certificate)))
	server.Write("sshd/config", server.Read("sshd/config")+fmt.Sprintf("HostCertificate %q\n", filepath.Join(server.Dir, "sshd/certificate")))
}

func TestHostKeysAreJudgedAsOpenSSHJudgesThem(t *testing.T) {
	authority, other := sshtest.NewKey(t, "rsa"), sshtest.NewKey(t, "ed25519")
	const trusted, acceptNew = "@cert-authority {host} {authority}\n", "StrictHostKeyChecking accept-new"
	for name, test := range map[string]struct {
		known, config string
		principal     string // of the host's certificate, if it has one
		expired       bool
		refusal       string
	}{
		"RSA signs ed25519":          {known: trusted, principal: "127.0.0.1"},
		"an authority for any host":  {known: "@cert-authority * {authority}", principal: "127.0.0.1"},
		"an authority with no port":  {known: "@cert-authority 127.0.0.1 {authority}", principal: "127.0.0.1"},
		"an authority for others":    {known: "@cert-authority *,!*127.0.0.1* {authority}", principal: "127.0.0.1", refusal: "is not known"},
		"no certificate, new":        {known: trusted, config: acceptNew},
		"no certificate, unknown":    {known: trusted, refusal: "--accept-new-host-keys"},
		"no certificate, known":      {known: trusted + "{host} {ecdsa}"},
		"a host's key as authority":  {known: "@cert-authority {host} {key}", refusal: "is not known"},
		"another host's certificate": {known: trusted, principal: "db", refusal: "its certificate does not count"},
		"expired":                    {known: trusted, principal: "127.0.0.1", expired: true, refusal: "expired"},
		"expired, with a known key":  {known: trusted + "{host} {key}", principal: "127.0.0.1", expired: true},
		"an unknown authority":       {known: "{host} {key}", principal: "127.0.0.1"},
		"a revoked authority":        {known: trusted + "@revoked * {authority}\n{host} {key}", principal: "127.0.0.1", refusal: "is revoked in"},
		"a revoked authority, new":   {known: "@revoked * {authority}", config: acceptNew, principal: "127.0.0.1", refusal: "is revoked in"},
		"a revoked key":              {known: trusted + "@revoked * {key}", principal: "127.0.0.1", refusal: "is revoked in"},
		"lines that are not keys":    {known: "old 1024 35 1234\n@what x y\n[a ssh-ed25519 AAAA\n" + strings.Repeat("x", 1<<17) + "\n{host} {key}"},
		"only such lines":            {known: "old 1024 35 1234\n", config: acceptNew},
		"a changed key after one":    {known: "junk\n{host} {other}", config: acceptNew, refusal: "known_hosts:2"},
		"a comment of many words":    {known: "{host} {other} put here by hand", config: acceptNew, refusal: "known_hosts:1"},
		"a hashed name and CRLF":     {known: "# hashed\r\n{hashed} {key}\r\n"},
		"an alias":                   {known: "db {key}", config: "HostKeyAlias DB"},
		"no file":                    {known: "{host} {key}", config: "UserKnownHostsFile none", refusal: "is not known"},
		"no file, new":               {config: "UserKnownHostsFile none\n" + acceptNew, refusal: "UserKnownHostsFile is none"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := sshtest.NewClient(t)
			server := sshtest.Start(t, client.Key.Public)
			if until := uint64(xssh.CertTimeInfinity); test.principal != "" {
				if test.expired {
					until = 1
				}
				certify(t, server, authority, test.principal, until)
			}
			text := func(key xssh.PublicKey) string { return strings.TrimSpace(string(xssh.MarshalAuthorizedKey(key))) }
			host := fmt.Sprintf("[127.0.0.1]:%d", server.Port)
			known := strings.NewReplacer(
				"{host}", host, "{hashed}", knownhosts.HashHostname(host), "{authority}", text(authority.Public), "{other}", text(other.Public),
				"{key}", text(server.HostKeys[0]), "{ecdsa}", text(server.HostKeys[1]),
			).Replace(test.known)
			reset := func() {
				if err := os.WriteFile(client.KnownHostsFile, []byte(known), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			client.Configure(test.config + "\nUpdateHostKeys no")

			reset()
			if out, err := openSSH(t, client, "ssh://"+server.Destination(), "true"); (err == nil) != (test.refusal == "") {
				t.Errorf("ssh got the error %v, want %s\n%s", err, cmp.Or(test.refusal, "none"), out)
			}
			recorded := client.KnownHosts()
			reset()
			connection := open(t, ssh.Options{ConfigFile: client.ConfigFile}, server.Destination())
			if test.refusal == "" {
				reaches(t, connection, server)
			} else {
				wantError(t, connection.CheckRoot(t.Context()), test.refusal)
			}
			if client.KnownHosts() != recorded {
				t.Errorf("known_hosts is\n%.500s\nand ssh made it\n%.500s", client.KnownHosts(), recorded)
			}
		})
	}
}

func TestTokensInAnIdentityFileNameTheKeyThatOpenSSHUses(t *testing.T) {
	const pattern = "%C-%h-%i-%k-%L-%l-%n-%p-%r-%u-%%"
	atHome(t)
	client := sshtest.NewClient(t)
	key, bastion := sshtest.NewKey(t, "ed25519"), client.Host()
	server := sshtest.Start(t, key.Public)
	client.Trust(server)
	for name, route := range map[string]string{"direct": "", "through a jump host": "ProxyJump " + bastion.Destination(), "with no ssh": ""} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			client.Configure(fmt.Sprintf("Host db\nHostName 127.0.0.1\nPort %d\nUser %s\nIdentityFile %s/%s\n%s", server.Port, server.User, dir, pattern, route))
			out, err := openSSH(t, client, "-G", "-o", "ControlPath="+pattern, "db")
			_, expanded, found := strings.Cut(out, "\ncontrolpath ")
			if err != nil || !found {
				t.Fatalf("ssh -G: %v\n%s", err, out)
			}
			key.Save(t, filepath.Join(dir, strings.Fields(expanded)[0]))
			if name == "with no ssh" {
				t.Setenv("HOME", dir) // which ssh would ignore, so planrun reads the file itself
			}
			reaches(t, open(t, ssh.Options{ConfigFile: client.ConfigFile}, "db"), server)
		})
	}
}
