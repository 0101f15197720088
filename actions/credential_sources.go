package actions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planrun/planrun/internal/keys"
	"github.com/planrun/planrun/internal/process"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/sops"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/internal/values"
)

// A credential is one key of `taskserv.credentials`. A source beats a length, so
// that users can supply a password that the taskserv would generate.
type credential struct {
	Length      int        `json:"length"`
	FromEnv     string     `json:"from_env"`
	FromFile    string     `json:"from_file"`
	FromAge     string     `json:"from_age"`
	FromSOPS    *sopsValue `json:"from_sops"`
	FromCommand []string   `json:"from_command"`
}

// A sopsValue names one value of a SOPS file.
type sopsValue struct {
	File string `json:"file"`
	Key  string `json:"key"`
}

var errNotSet = errors.New("is not set")

func (c credential) sources() int {
	return countGiven(c.FromEnv != "", c.FromFile != "", c.FromAge != "", c.FromSOPS != nil, c.FromCommand != nil)
}

func (c credential) needsKey() bool {
	return c.FromAge != "" || c.FromSOPS != nil || c.FromCommand != nil
}

// read returns the value of the credential's one source. Paths start at dir.
func (c credential) read(ctx context.Context, dir string) ([]byte, error) {
	switch {
	case c.FromEnv != "" && os.Getenv(c.FromEnv) == "":
		return nil, fmt.Errorf("the environment variable %s %w", c.FromEnv, errNotSet)
	case c.FromEnv != "":
		return []byte(os.Getenv(c.FromEnv)), nil
	case c.FromSOPS != nil:
		return readSOPS(ctx, inDir(dir, c.FromSOPS.File), c.FromSOPS.Key)
	case c.FromCommand != nil:
		return readCommand(ctx, dir, c.FromCommand)
	}

	path := inDir(dir, cmp.Or(c.FromFile, c.FromAge))
	content, err := text.ReadPath(path)
	if err == nil && c.FromAge != "" {
		if content, err = keys.Decrypt(content); err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}
	if content = withoutLineEnd(content); err == nil && len(content) == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	return content, err
}

// withoutLineEnd drops the line end that an editor or a command leaves after a token.
func withoutLineEnd(content []byte) []byte {
	if line := bytes.TrimRight(text.Clean(content), "\n"); utf8.Valid(line) && !bytes.ContainsAny(line, "\n\x00") {
		return line
	}
	return content
}

// readSOPS takes key as a top-level key, such as tls.key, and otherwise as a path with dots.
func readSOPS(ctx context.Context, path, key string) ([]byte, error) {
	file, err := sops.Read(path)
	if err != nil {
		return nil, err
	}
	record, err := file.Decrypt(ctx)
	if err != nil {
		return nil, err
	}
	value, found := record[key]
	if nested, err := values.ParsePath(key); !found && err == nil {
		value, found = nested.In(record)
	}
	switch value.(type) {
	case string, json.Number:
		if value != "" {
			return fmt.Append(nil, value), nil
		}
	}
	if found {
		return nil, fmt.Errorf("%s: %q is empty, or is not text", path, key)
	}
	known := slices.Collect(maps.Keys(record))
	for _, leaf := range values.Leaves(record) {
		known = append(known, leaf.String())
	}
	return nil, fmt.Errorf("%s has no key %q%s", path, key, suggest.Hint(key, known))
}

// readCommand returns what a command prints. Its errors hold only what it printed on standard error.
func readCommand(ctx context.Context, dir string, words []string) ([]byte, error) {
	if len(words) == 0 {
		return nil, errors.New("from_command needs a program")
	}
	stdout, stderr := &process.Output{Limit: maxOutput}, &text.Tail{Keep: 2 << 10}
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, stdout, stderr
	err := process.Run(cmd, "")
	value := withoutLineEnd([]byte(stdout.String()))
	switch err = cmp.Or(stdout.Err, err); {
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		var mask secret.Mask
		mask.Add(string(value))
		// It is not wrapped: a missing program must not pass for a missing file, which a stored key makes up for.
		return nil, errors.New(strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", words[0], err, mask.Text(stderr.String()))))
	case len(value) == 0:
		return nil, fmt.Errorf("%s printed nothing", words[0])
	}
	return value, nil
}
