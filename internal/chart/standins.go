package chart

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"time"
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// drawStandIn gives a draw a value of the right form that follows from its key
// alone. Offline output is then the same every time, and holds no real secret.
func (d *draw) drawStandIn() {
	source := rand.NewChaCha8(sha256.Sum256([]byte(d.key)))
	random := rand.New(source)
	pick := func(alphabet string, n int) string {
		picked := make([]byte, n)
		for i := range picked {
			picked[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(picked)
	}
	size, _ := d.size()
	switch d.function {
	case "randAlphaNum", "randAscii":
		d.value = pick(letters+digits, size)
	case "randAlpha":
		d.value = pick(letters, size)
	case "randNumeric":
		d.value = pick(digits, size)
	case "randBytes":
		d.value = base64.StdEncoding.EncodeToString([]byte(pick(letters, size)))
	case "encryptAES":
		d.value = encryptAES(d.args[0].(string), d.args[1].(string), pick(letters, aes.BlockSize))
	case "randInt", "shuffle":
		d.value = fmt.Sprint(d.args[0])
	case "uuidv4":
		d.value = "00000000-0000-4000-8000-" + pick(digits, 12)
	case "now":
		d.value = "2000-01-01T00:00:00Z"
	case "ago":
		d.value = "0s"
	case "bcrypt":
		d.value = "$2a$10$" + pick(letters, 53)
	case "htpasswd":
		d.value = fmt.Sprintf("%s:$2a$10$%s", d.args[0], pick(letters, 53))
	default:
		d.drawStandInKey(ed25519.NewKeyFromSeed([]byte(pick(letters, ed25519.SeedSize))), source)
	}
}

// encryptAES is Sprig's with a given initialisation vector, so that its decryptAES reads the result.
func encryptAES(password, text, vector string) string {
	if text == "" {
		return ""
	}
	var key [32]byte
	copy(key[:], password)
	block, _ := aes.NewCipher(key[:]) // that size is valid
	padding := aes.BlockSize - len(text)%aes.BlockSize
	content := append([]byte(text), bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(block, []byte(vector)).CryptBlocks(content, content)
	return base64.StdEncoding.EncodeToString(append([]byte(vector), content...))
}

// drawStandInKey uses Ed25519, whose keys and signatures need no chance. Nothing here can fail for such a key.
func (d *draw) drawStandInKey(key ed25519.PrivateKey, source io.Reader) {
	encoded, _ := x509.MarshalPKCS8PrivateKey(key)
	d.value = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
	if d.isCertificate() {
		subject := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "stand-in"}, NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1, 0)}
		encoded, _ = x509.CreateCertificate(source, subject, subject, key.Public(), key)
		d.privateKey, d.value = d.value, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: encoded}))
	}
}
