package ssh

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// A HostKeyError means that the host's key is unknown, or differs from the expected one.
type HostKeyError struct{ message string }

func (e *HostKeyError) Error() string { return e.message }

func untrusted(format string, args ...any) error { return &HostKeyError{fmt.Sprintf(format, args...)} }

// checkHostKey sets how the handshake verifies the host.
func (p *Pool) checkHostKey(s *settings, config *ssh.ClientConfig) error {
	if s.HostKey != "" {
		return pinHostKey(s.HostKey, config)
	}
	known, err := readKnownHosts(s.knownHosts)
	if err != nil {
		return err
	}
	config.HostKeyAlgorithms = known.algorithms(s.knownNames())
	// Only the name counts: behind a jump host the peer's address says nothing.
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		// The files are read again under the lock, so that a key is recorded once.
		p.recording.Lock()
		defer p.recording.Unlock()
		return s.verify(key)
	}
	return nil
}

// knownNames returns the host's name in known_hosts, and then that without its port:
// as with ssh, a key known for port 22 is accepted on any port.
func (s *settings) knownNames() []string {
	if s.keyAlias != "" || s.Port == 22 {
		return []string{strings.ToLower(cmp.Or(s.keyAlias, s.host))}
	}
	return []string{fmt.Sprintf("[%s]:%d", s.host, s.Port), s.host}
}

// hostKeyAlgorithms are in ssh's order, each with the type of key that it uses.
var hostKeyAlgorithms = []struct{ name, keyType string }{
	{ssh.CertAlgoED25519v01, ssh.KeyAlgoED25519},
	{ssh.CertAlgoECDSA256v01, ssh.KeyAlgoECDSA256},
	{ssh.CertAlgoECDSA384v01, ssh.KeyAlgoECDSA384},
	{ssh.CertAlgoECDSA521v01, ssh.KeyAlgoECDSA521},
	{ssh.CertAlgoRSASHA512v01, ssh.KeyAlgoRSA},
	{ssh.CertAlgoRSASHA256v01, ssh.KeyAlgoRSA},
	{ssh.KeyAlgoED25519, ssh.KeyAlgoED25519},
	{ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA256},
	{ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA384},
	{ssh.KeyAlgoECDSA521, ssh.KeyAlgoECDSA521},
	{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSA},
	{ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA},
	{ssh.KeyAlgoRSA, ssh.KeyAlgoRSA},
}

// algorithms asks first for what can be checked, since a host that showed another type
// of key would seem to have changed. An authority can sign a key of any type.
func (known knownHosts) algorithms(names []string) []string {
	var keys, authorities knownHosts
	for _, name := range names {
		if authorities = append(authorities, known.marked(authority, name)...); len(keys) == 0 {
			keys = known.marked(plainKey, name)
		}
	}
	var first, rest []string
	for _, algorithm := range hostKeyAlgorithms {
		certified := len(authorities) > 0 && strings.Contains(algorithm.name, "-cert-")
		if certified || slices.ContainsFunc(keys, func(k knownKey) bool { return k.key.Type() == algorithm.keyType }) {
			first = append(first, algorithm.name)
		} else {
			rest = append(rest, algorithm.name)
		}
	}
	return append(first, rest...)
}

// verify accepts a valid certificate of a known authority. Any other stands as its plain key.
func (s *settings) verify(shown ssh.PublicKey) error {
	known, err := readKnownHosts(s.knownHosts)
	if err != nil {
		return err
	}
	key, names, note := withoutCertificate(shown), s.knownNames(), ""
	if place := known.find(revoked, key); place != "" {
		return untrusted("its host key (%s) is revoked in %s", describe(key), place)
	}
	if certificate, ok := shown.(*ssh.Certificate); ok {
		if place := known.find(revoked, certificate.SignatureKey); place != "" {
			return untrusted("the authority that signed its host key (%s) is revoked in %s", describe(key), place)
		}
		trusts := func(name string) bool {
			return known.marked(authority, name).find(authority, certificate.SignatureKey) != ""
		}
		if slices.ContainsFunc(names, trusts) {
			if err = checkCertificate(certificate, names[len(names)-1]); err == nil {
				return nil
			}
			note = fmt.Sprintf(" (its certificate does not count: %s)", strings.TrimPrefix(err.Error(), "ssh: "))
		}
	}
	for i, name := range names {
		switch keys := known.marked(plainKey, name); {
		case keys.find(plainKey, key) != "":
			return nil
		case i == 0 && len(keys) > 0:
			return untrusted("its host key (%s) is not the one in %s%s; if the host was rebuilt, remove that line", describe(key), keys[0].place, note)
		}
	}
	switch {
	case !s.acceptNew:
		return untrusted("its host key (%s) is not known%s; if that is the right key, pass --accept-new-host-keys", describe(key), note)
	case s.newKeys == "":
		return untrusted("its host key (%s) is not known%s, and cannot be recorded, as UserKnownHostsFile is none", describe(key), note)
	}
	return record(s.newKeys, names[0], key)
}

func checkCertificate(certificate *ssh.Certificate, host string) error {
	if certificate.CertType != ssh.HostCert {
		return errors.New("it is a user's")
	}
	return new(ssh.CertChecker).CheckCert(host, certificate)
}

func pinHostKey(line string, config *ssh.ClientConfig) error {
	want, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return untrusted("its host_key is not a public key such as \"ssh-ed25519 AAAA...\"")
	}
	config.HostKeyAlgorithms = []string{want.Type()}
	if want.Type() == ssh.KeyAlgoRSA {
		config.HostKeyAlgorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if !bytes.Equal(key.Marshal(), want.Marshal()) {
			return untrusted("its host key (%s) is not the declared host_key (%s)", describe(key), describe(want))
		}
		return nil
	}
	return nil
}
