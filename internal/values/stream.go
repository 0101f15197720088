package values

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/planrun/planrun/internal/text"
)

// FromStream reads YAML or JSON from standard input or a pipe.
func FromStream(ctx context.Context, path string) (Set, error) {
	raw, err := text.ReadStream(ctx, path)
	if err != nil {
		return Set{}, err
	}
	name, content := text.StreamName(path), string(text.Clean(raw))
	if strings.TrimSpace(content) == "" {
		// Otherwise a failed decryption upstream of the pipe would deploy the defaults.
		return Set{}, fmt.Errorf("%s is empty: has the command that writes it failed? For no values, write {}", name)
	}
	if err := text.CheckEncoding(name, content); err != nil {
		return Set{}, err
	}
	return Set{}.withData(name, content, json.Valid([]byte(content)))
}
