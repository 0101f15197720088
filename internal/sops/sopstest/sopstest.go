// Package sopstest encrypts files for tests, with the real sops and a fresh age key.
package sopstest

import (
	"os"
	"os/exec"
	"testing"

	"filippo.io/age"
)

// A Key is an age identity.
type Key struct{ identity *age.X25519Identity }

// NewKey generates a key.
func NewKey(t testing.TB) Key {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return Key{identity}
}

// Secret is what sops decrypts with, as $SOPS_AGE_KEY.
func (k Key) Secret() string { return k.identity.String() }

// Encrypt encrypts a file in place.
func (k Key) Encrypt(t testing.TB, path string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sops", "--config", os.DevNull, "encrypt", "--in-place", "--age", k.identity.Recipient().String(), path)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("sops: %v\n%s", err, out)
	}
}
