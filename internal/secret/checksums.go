package secret

import (
	"regexp"
	"strings"
)

// A chart sums up its Secrets in an annotation, from which a weak password could be guessed.
// Nothing says what a checksum is of, so these functions go by its key and its shape.

const hiddenChecksum = "(checksum)"

var (
	digest      = regexp.MustCompile(`^[0-9a-f]{32,}$`)
	checksumKey = regexp.MustCompile(`(?i)checksum`)
	// Under such a key, a digest of another length than SHA-256's is more likely a commit or an ID.
	sha256Key = regexp.MustCompile(`(?i)hash|secret`)
)

func isChecksum(key, value string) bool {
	return digest.MatchString(value) && (checksumKey.MatchString(key) || len(value) == 64 && sha256Key.MatchString(key))
}

// HideChecksums returns YAML, or a diff of it, without the checksums that may be of a secret.
func HideChecksums(yaml string) string {
	var shown strings.Builder
	for line := range strings.Lines(yaml) {
		if i := strings.LastIndex(line, ": "); i >= 0 {
			if value := strings.Trim(line[i+1:], " \"'\r\n"); isChecksum(line[:i], value) {
				line = line[:i] + strings.Replace(line[i:], value, hiddenChecksum, 1)
			}
		}
		shown.WriteString(line)
	}
	return shown.String()
}

// WithoutChecksums is [HideChecksums] for an object. It returns a copy.
func WithoutChecksums(object map[string]any) map[string]any {
	shown := make(map[string]any, len(object))
	for key, field := range object {
		shown[key] = withoutChecksums(key, field)
	}
	return shown
}

func withoutChecksums(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		return WithoutChecksums(value)
	case []any:
		shown := make([]any, len(value))
		for i, item := range value {
			shown[i] = withoutChecksums("", item)
		}
		return shown
	case string:
		if isChecksum(key, value) {
			return hiddenChecksum
		}
		return HideChecksums(value)
	}
	return value
}
