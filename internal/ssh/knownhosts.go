package ssh

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/planrun/planrun/internal/text"
)

// The markers that can start a line of known_hosts.
const (
	plainKey  = ""
	authority = "cert-authority"
	revoked   = "revoked"
)

// A knownKey is a line of a known_hosts file.
type knownKey struct {
	marker string
	hosts  []string
	key    ssh.PublicKey
	place  string // FILE:LINE
}

// knownHosts are read here, and not by x/crypto's package, which takes an authority for
// a host's own key, and matches no pattern on a port other than 22.
type knownHosts []knownKey

// readKnownHosts skips a line that it cannot parse, as ssh does.
func readKnownHosts(files []string) (known knownHosts, err error) {
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, untrusted("cannot read the known host keys: %v", err)
		}
		for i, line := range bytes.Split(text.Clean(content), []byte("\n")) {
			if marker, hosts, key, _, _, err := ssh.ParseKnownHosts(line); err == nil {
				known = append(known, knownKey{marker, hosts, key, fmt.Sprintf("%s:%d", file, i+1)})
			}
		}
	}
	return known, nil
}

// marked returns the lines that have a marker, and are for a host of that name.
func (known knownHosts) marked(marker, name string) knownHosts {
	return slices.DeleteFunc(slices.Clone(known), func(k knownKey) bool { return k.marker != marker || !k.isFor(name) })
}

// find returns the place of a key, or "".
func (known knownHosts) find(marker string, key ssh.PublicKey) string {
	for _, k := range known {
		if k.marker == marker && bytes.Equal(withoutCertificate(k.key).Marshal(), key.Marshal()) {
			return k.place
		}
	}
	return ""
}

func (k knownKey) isFor(name string) (matched bool) {
	for _, pattern := range k.hosts {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matches(pattern, name) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// matches takes a hashed name, or a pattern in which only * and ? are special.
func matches(pattern, name string) bool {
	if hashed, is := strings.CutPrefix(pattern, "|1|"); is {
		encoded, sum, _ := strings.Cut(hashed, "|")
		salt, _ := base64.StdEncoding.DecodeString(encoded) // a damaged one matches nothing
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(name))
		return sum == base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	matched, _ := path.Match(strings.NewReplacer(`\`, `\\`, "[", `\[`).Replace(strings.ToLower(pattern)), name)
	return matched
}

func withoutCertificate(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func record(file, name string, key ssh.PublicKey) error {
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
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
