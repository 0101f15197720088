package keys

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/planrun/planrun/internal/text"
)

// Decrypt opens an age file, binary or armored, with [AgeIdentities].
func Decrypt(sealed []byte) ([]byte, error) {
	identities, err := AgeIdentities()
	if err != nil {
		return nil, err
	}
	var source io.Reader = bytes.NewReader(sealed)
	if cleaned := bytes.TrimSpace(text.Clean(sealed)); bytes.HasPrefix(cleaned, []byte(armor.Header)) {
		source = armor.NewReader(bytes.NewReader(cleaned))
	}
	plain, err := age.Decrypt(source, identities...)
	if _, locked := errors.AsType[*age.NoIdentityMatchError](err); locked {
		return nil, errors.New("it is not encrypted to any of the age keys given")
	}
	if err != nil {
		// age's message quotes the file, which may be a secret that was never encrypted.
		return nil, errors.New("it is not an age-encrypted file")
	}
	return text.ReadAll(plain, "the decrypted file")
}

// AgeIdentities returns the keys in $PLANRUN_AGE_KEY, or in the file at $PLANRUN_AGE_KEY_FILE.
func AgeIdentities() ([]age.Identity, error) {
	keys := []byte(os.Getenv("PLANRUN_AGE_KEY"))
	if path := os.Getenv("PLANRUN_AGE_KEY_FILE"); len(keys) == 0 && path != "" {
		var err error
		if keys, err = text.ReadPath(path); err != nil {
			return nil, fmt.Errorf("PLANRUN_AGE_KEY_FILE: %w", err)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("set PLANRUN_AGE_KEY_FILE or PLANRUN_AGE_KEY to decrypt it")
	}
	identities, err := age.ParseIdentities(bytes.NewReader(text.Clean(keys)))
	if err != nil {
		return nil, errors.New("the age key is not in the form that age-keygen writes")
	}
	return identities, nil
}
