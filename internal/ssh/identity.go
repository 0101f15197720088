package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/planrun/planrun/internal/text"
)

// A LoginError says that the host took none of the keys.
type LoginError struct {
	User string
	// Keys describes each key that was offered, or why it could not be.
	Keys []string
}

func (e *LoginError) Error() string {
	if len(e.Keys) == 0 {
		return fmt.Sprintf("cannot log in as %s: there is no key to offer; start an agent, or name an identity file", e.User)
	}
	return fmt.Sprintf("cannot log in as %s; tried %s", e.User, strings.Join(e.Keys, ", "))
}

// A keyring is the keys to offer to one host.
type keyring struct {
	signers []ssh.Signer
	notes   []string
}

// keyring gathers the keys. The agent stays connected until ctx ends. Key files
// come first, because a server allows only a few tries.
func (s *settings) keyring(ctx context.Context) *keyring {
	ring := &keyring{}
	if s.PrivateKey != "" {
		signer, err := ssh.ParsePrivateKey([]byte(s.PrivateKey))
		if err != nil {
			ring.notes = append(ring.notes, "the provider's key (not a private key)")
			return ring
		}
		ring.add("the provider's key", signer)
		return ring
	}
	agentSigners := agentKeys(ctx, s.agent)
	for _, file := range s.identityFiles {
		signer, err := loadKey(file, agentSigners)
		switch {
		case errors.Is(err, fs.ErrNotExist) && file != s.IdentityFile:
		case err != nil:
			ring.notes = append(ring.notes, fmt.Sprintf("%s (%v)", file, err))
		default:
			ring.addCertified(signer, append([]string{file + "-cert.pub"}, s.certificates...))
			ring.add(file, signer)
		}
	}
	if !s.identitiesOnly {
		for _, signer := range agentSigners {
			ring.addCertified(signer, s.certificates)
			ring.add("the agent's key", signer)
		}
	}
	return ring
}

func (k *keyring) add(source string, signer ssh.Signer) {
	if key := signer.PublicKey(); !slices.ContainsFunc(k.signers, signsFor(key)) {
		k.signers = append(k.signers, signer)
		k.notes = append(k.notes, fmt.Sprintf("%s (%s)", source, describe(key)))
	}
}

// addCertified adds those of the certificate files that are for the key.
func (k *keyring) addCertified(signer ssh.Signer, files []string) {
	for _, file := range files {
		if certificate, ok := publicKey(file).(*ssh.Certificate); ok {
			if certified, err := ssh.NewCertSigner(certificate, signer); err == nil {
				k.add(file, certified)
			}
		}
	}
}

func agentKeys(ctx context.Context, socket string) []ssh.Signer {
	if socket == "" || socket == "none" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil // as ssh does, go on with the key files
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	signers, _ := agent.NewClient(conn).Signers()
	return signers
}

// loadKey reads a key file. If that cannot sign, because it has a passphrase, is only
// a public key or is on a hardware token, the agent's copy of the key is used.
func loadKey(file string, agentSigners []ssh.Signer) (ssh.Signer, error) {
	content, err := text.ReadPath(file)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(text.Clean(content))
	if err == nil {
		return signer, nil
	}
	publicKeys := []ssh.PublicKey{publicKey(file), publicKey(file + ".pub")}
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		publicKeys, err = append(publicKeys, locked.PublicKey), errors.New("it has a passphrase: add it to the agent with ssh-add")
	}
	for _, key := range publicKeys {
		if i := slices.IndexFunc(agentSigners, signsFor(key)); i >= 0 {
			return agentSigners[i], nil
		}
	}
	return nil, err
}

// publicKey returns the key in a file, or nil.
func publicKey(file string) ssh.PublicKey {
	content, _ := text.ReadPath(file)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(content)
	return key
}

func signsFor(key ssh.PublicKey) func(ssh.Signer) bool {
	return func(signer ssh.Signer) bool {
		return key != nil && bytes.Equal(signer.PublicKey().Marshal(), key.Marshal())
	}
}

func describe(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }
