package bundle

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
)

// Digest sums up the values, steps, manifests and input files of all operations.
// Comments and layout in templates do not count. Instances store it, so a change
// to how it is computed makes every one of them look out of date.
func (b *Bundle) Digest() string {
	sum := sha256.New()
	write := func(values ...any) { _ = json.NewEncoder(sum).Encode(values) } // they came from JSON or YAML
	hashed := map[*engine.File]bool{}
	byName := func(a, b *Operation) int { return strings.Compare(a.Plan.Operation, b.Plan.Operation) }
	for _, operation := range slices.SortedFunc(slices.Values(b.Operations), byName) {
		write(operation.Plan.Operation, operation.Plan.Values)
		for _, step := range operation.Steps {
			write(step.Number, step.Title(), step.SkipIfExists, step.Params)
			if step.Opaque && operation.Plan.Dir != "" && len(step.Inputs) == 0 {
				write(nil)
			}
			for _, path := range step.Inputs {
				writeFile(sum, path)
			}
			for _, file := range []*engine.File{step.File, step.Objects} {
				if file == nil || hashed[file] {
					continue
				}
				hashed[file] = true
				if file.Documents == nil {
					write(file.Text)
				}
				for _, document := range file.Documents {
					write(document.Content)
				}
			}
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// writeFile streams a file as JSON would encode its bytes. A file that cannot be
// read adds nothing: the step that needs it reports that.
func writeFile(out io.Writer, path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	_, _ = io.WriteString(out, `["`)
	_, _ = io.Copy(encoder, file)
	_ = encoder.Close()
	_, _ = io.WriteString(out, "\"]\n")
}
