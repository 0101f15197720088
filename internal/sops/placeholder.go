package sops

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
)

// shortestPlaceholder keeps a placeholder from passing for a word of other text.
const shortestPlaceholder = 8

var encrypted = regexp.MustCompile(`^ENC\[AES256_GCM,data:([^,]*),.*,type:(\w+)\]$`)

// Placeholders returns the file's record with a made-up value in place of each
// encrypted one. Each has the type and the length that the file shows in the
// clear, and is the same until the value is encrypted anew.
func (f *File) Placeholders() map[string]any {
	record, _ := withPlaceholders(f.sealed).(map[string]any)
	return record
}

func withPlaceholders(value any) any {
	switch value := value.(type) {
	case map[string]any:
		record := map[string]any{}
		for key, field := range value {
			record[key] = withPlaceholders(field)
		}
		return record
	case []any:
		items := []any{}
		for _, item := range value {
			// SOPS keeps a comment within a list as an item.
			if text, _ := item.(string); !strings.HasSuffix(text, ",type:comment]") {
				items = append(items, withPlaceholders(item))
			}
		}
		return items
	case string:
		if match := encrypted.FindStringSubmatch(value); match != nil {
			data, _ := base64.StdEncoding.DecodeString(match[1]) // a damaged value is for sops to report
			return placeholder(match[2], len(data), sha256.Sum256([]byte(value)))
		}
	}
	return value
}

func placeholder(kind string, length int, seed [sha256.Size]byte) any {
	switch kind {
	case "bool":
		return length == len("true")
	case "int", "float":
		// With a leading 1, a port stays a port.
		digits := "1" + new(big.Int).SetBytes(seed[:]).String()
		return json.Number(digits[:min(max(length, 1), 15)])
	case "time":
		return "2001-01-01T00:00:00Z"
	}
	letters := strings.Repeat("x"+hex.EncodeToString(seed[:]), 1+length/sha256.Size)
	return letters[:max(length, shortestPlaceholder)]
}
