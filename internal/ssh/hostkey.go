package ssh

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
)

// A HostKeyError means that the host's key is unknown, or differs from the expected one.
type HostKeyError struct{ message string }

func (e *HostKeyError) Error() string { return e.message }

func untrusted(format string, args ...any) error { return &HostKeyError{fmt.Sprintf(format, args...)} }

// checkHostKey sets how the handshake verifies the host. It asks for the kinds
// of key on record, since a host that showed another would seem to have changed.
func (p *Pool) checkHostKey(s *settings, config *ssh.ClientConfig) error {
	if s.HostKey != "" {
		return pinHostKey(s.HostKey, config)
	}
	name := s.endpoint()
	if s.keyAlias != "" {
		name = net.JoinHostPort(s.keyAlias, "22")
	}
	known, err := readKnownHosts(s.knownHosts)
	if err != nil {
		return err
	}
	config.HostKeyAlgorithms = known.HostKeyAlgorithms(name)
	if kinds := known.HostKeyAlgorithms(withoutPort(name)); len(config.HostKeyAlgorithms) == 0 && len(kinds) > 0 {
		config.HostKeyAlgorithms = slices.Concat(kinds, ssh.SupportedAlgorithms().HostKeys)
	}
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		// The files are read again under the lock, so that a key is recorded once.
		p.recording.Lock()
		defer p.recording.Unlock()
		return verify(s, name, key)
	}
	return nil
}

func verify(s *settings, name string, key ssh.PublicKey) error {
	known, err := readKnownHosts(s.knownHosts)
	if err != nil {
		return err
	}
	// Only the name counts: behind a jump host the peer's address says nothing.
	check := func(name string) error { return known.HostKeyCallback()(name, &net.TCPAddr{}, key) }
	err = check(name)
	if certificate, ok := key.(*ssh.Certificate); ok && err != nil {
		key = certificate.Key // no known authority signed it, so it stands as a plain key
		err = check(name)
	}
	mismatch, compared := errors.AsType[*xknownhosts.KeyError](err)
	switch {
	case err == nil:
		return nil
	case !compared:
		return untrusted("its host key (%s) is refused: %v", describe(key), err)
	case len(mismatch.Want) > 0:
		want := mismatch.Want[0]
		return untrusted("its host key (%s) is not the one in %s:%d; if the host was rebuilt, remove that line",
			describe(key), want.Filename, want.Line)
	case check(withoutPort(name)) == nil:
		return nil // as with ssh, a key known for port 22 is accepted on any port
	case !s.acceptNew:
		return untrusted("its host key (%s) is not known; if that is the right key, pass --accept-new-host-keys", describe(key))
	}
	return record(s.knownHosts[0], name, key)
}

func withoutPort(name string) string {
	host, _, _ := net.SplitHostPort(name)
	return net.JoinHostPort(host, "22")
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

func readKnownHosts(files []string) (*knownhosts.HostKeyDB, error) {
	return knownhosts.NewDB(slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})...)
}

func record(file, name string, key ssh.PublicKey) error {
	line := knownhosts.Line([]string{name}, key) + "\n"
	if before, _ := os.ReadFile(file); len(before) > 0 && !bytes.HasSuffix(before, []byte("\n")) {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return untrusted("cannot record its host key: %v", err)
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return untrusted("cannot record its host key: %v", err)
	}
	_, err = out.WriteString(line)
	return errors.Join(err, out.Close())
}
