package planfile

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/planrun/planrun/internal/private"
	"github.com/planrun/planrun/internal/text"
)

const (
	// KeyVariable holds the key of plans that one machine makes and another applies.
	KeyVariable = "PLANRUN_PLAN_KEY"
	// shortestKey keeps out passwords: nothing slows down the guessing of a key.
	shortestKey = 32
)

// CheckKey refuses a key in the environment that is too short to be safe.
func CheckKey() error {
	if key := givenKey(); key != "" && len(key) < shortestKey {
		return fmt.Errorf("%s must be at least %d random characters; `openssl rand -base64 32` makes one", KeyVariable, shortestKey)
	}
	return nil
}

func givenKey() string { return strings.TrimSpace(os.Getenv(KeyVariable)) }

// ownKey reads this machine's key. If there is none, it may create one.
func ownKey(create bool) (key, path string, err error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", "", err
	}
	path = filepath.Join(dir, "planrun", "plan.key")
	content, err := text.ReadPath(path)
	if create && errors.Is(err, fs.ErrNotExist) {
		// A link fails if another run has made a key meanwhile, whose plans must stay readable.
		draft := path + "." + rand.Text()
		defer os.Remove(draft)
		if err = private.Write(draft, []byte(rand.Text()+rand.Text()+"\n")); err == nil {
			err = os.Link(draft, path)
		}
		if err == nil || errors.Is(err, fs.ErrExist) {
			content, err = text.ReadPath(path)
		}
	}
	key = strings.TrimSpace(string(text.Clean(content)))
	if err == nil && len(key) < shortestKey {
		err = fmt.Errorf("%s is shorter than %d characters", path, shortestKey)
	}
	return key, path, err
}

// cipherOf is AES-256-GCM. Nothing here can fail for a key of that size.
func cipherOf(key string) cipher.AEAD {
	derived, _ := hkdf.Key(sha256.New, []byte(key), nil, format, 32)
	block, _ := aes.NewCipher(derived)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func encrypt(plain []byte) (encrypted []byte, keyFile string, err error) {
	key := givenKey()
	if key != "" {
		err = CheckKey()
	} else if key, keyFile, err = ownKey(true); err != nil {
		err = fmt.Errorf("the plan holds secrets, so it needs a key; set %s: %w", KeyVariable, err)
	}
	if err != nil {
		return nil, "", err
	}
	return cipherOf(key).Seal(nil, nil, plain, nil), keyFile, nil
}

func decrypt(encrypted []byte) ([]byte, error) {
	own, _, _ := ownKey(false) // a machine that only applies has none
	for _, key := range []string{givenKey(), own} {
		if plain, err := cipherOf(key).Open(nil, nil, encrypted, nil); key != "" && err == nil {
			return plain, nil
		}
	}
	if givenKey() != "" {
		return nil, fmt.Errorf("it holds secrets, and was encrypted with another key than the one in %s", KeyVariable)
	}
	return nil, fmt.Errorf("it holds secrets, and is encrypted; set %s to the key that it was made with", KeyVariable)
}
