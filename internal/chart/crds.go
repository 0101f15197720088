package chart

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cachedir"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/private"
)

// minCached is the size of a chart's crds/ from which their parsed form is cached.
const minCached = 256 << 10

// parseCRDs parses the files of crds/. Megabytes of YAML take longer than all of a
// chart's templates, and never hold a value or a secret, so they are cached by content.
func (c *Chart) parseCRDs(files map[string]string) ([]engine.Document, error) {
	size := 0
	for _, content := range files {
		size += len(content)
	}
	dir, err := cachedir.Path("crds")
	if err != nil || size < minCached {
		return c.parse(files)
	}
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%q %q %d\n%s", c.Path, name, len(files[name]), files[name])
	}
	cached := filepath.Join(dir, fmt.Sprintf("%x.1.jsonl", sum.Sum(nil)))
	if documents := readCached(cached); documents != nil {
		return documents, nil
	}
	documents, err := c.parse(files)
	if err == nil {
		var lines bytes.Buffer
		encoder := json.NewEncoder(&lines)
		for _, document := range documents {
			_ = encoder.Encode([]any{len(documents), document.Path, document.Line, document.Content}) // it came from JSON
		}
		_ = private.Write(cached, lines.Bytes()) // without a cache, the next run is only slower
	}
	return documents, err
}

// readCached returns nil unless the whole file is sound.
func readCached(file string) []engine.Document {
	content, _ := os.ReadFile(file)
	lines := slices.Collect(bytes.Lines(content))
	documents := make([]engine.Document, len(lines))
	err := fanout.All(len(lines), runtime.GOMAXPROCS(0), func(i int) error {
		value, err := kube.DecodeJSON(lines[i])
		fields, _ := value.([]any)
		if err != nil || len(fields) != 4 || fields[0] != int64(len(lines)) {
			return fs.ErrInvalid
		}
		line, _ := fields[2].(int64)
		documents[i].Path, documents[i].Line = fmt.Sprint(fields[1]), int(line)
		documents[i].Content, _ = fields[3].(map[string]any)
		return nil
	})
	if err != nil || len(lines) == 0 {
		return nil
	}
	return documents
}
