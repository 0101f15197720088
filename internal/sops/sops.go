// Package sops reads files that SOPS has encrypted. It runs the sops program, so
// that the user's keys, agents and key services work as they do by hand.
package sops

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/text"
)

const (
	// maxTime leaves room to type a passphrase or touch a token.
	maxTime = 2 * time.Minute

	// The exit statuses of sops that have a meaning here.
	statusMACMismatch = 51
	statusNoKey       = 128
)

// ErrNoKey is matched by the error for a file that may be sound, but that this machine cannot open.
var ErrNoKey = errors.New("cannot decrypt it")

// A File is a SOPS file as it is on disk: its keys are in the clear, and its values are not.
type File struct {
	Path, Text string

	format string
	sealed map[string]any
}

// Read reads a YAML, JSON or dotenv file, and needs no key.
func Read(path string) (*File, error) {
	raw, err := text.ReadPath(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, Text: string(text.Clean(raw))}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml":
		f.format = "yaml"
		if documents, _ := manifest.ParseData(path, f.Text); len(documents) == 1 {
			f.sealed = documents[0].Content
		}
	case ".json":
		f.format = "json"
		f.sealed, _ = decodeJSON([]byte(f.Text))
	case ".env":
		f.format, f.sealed = "dotenv", decodeDotenv(f.Text)
	default:
		return nil, fmt.Errorf("%s: a SOPS file's name ends in .yaml, .yml, .json or .env", path)
	}
	// A parser's error is dropped, since it may quote a secret that was never encrypted.
	if f.sealed["sops"] == nil {
		return nil, fmt.Errorf("%s is not one document that SOPS has encrypted; if it is in the clear, run `sops encrypt --in-place` on it", path)
	}
	delete(f.sealed, "sops")
	return f, nil
}

// Decrypt returns the file's values. They pass through pipes, and never touch the disk.
func (f *File) Decrypt(ctx context.Context) (map[string]any, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, fmt.Errorf("sops did not end within %s", maxTime))
	defer cancel()
	cmd := exec.CommandContext(ctx, "sops", "--decrypt", "--input-type", f.format, "--output-type", "json", "/dev/stdin")
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(f.Text), time.Second
	plain, err := cmd.Output()

	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s: %w", f.Path, context.Cause(ctx))
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%s: %w: the sops program (https://getsops.io) is not on PATH", f.Path, ErrNoKey)
	case ran && exit.ExitCode() == statusNoKey:
		return nil, fmt.Errorf("%s: %w: sops has none of its keys; for age, set SOPS_AGE_KEY_FILE or SOPS_AGE_KEY\n\n%s",
			f.Path, ErrNoKey, bytes.TrimSpace(exit.Stderr))
	case ran && exit.ExitCode() == statusMACMismatch:
		// Its own message gives a digest of the values.
		return nil, fmt.Errorf("%s was changed without sops, as by an editor or a merge; restore it, and change it with `sops edit`", f.Path)
	case ran:
		return nil, fmt.Errorf("%s: sops: %s", f.Path, bytes.TrimSpace(exit.Stderr))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay): // an agent that sops has started keeps the pipes open
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	record, err := decodeJSON(plain)
	if err != nil {
		return nil, fmt.Errorf("%s: sops did not print a record of values", f.Path)
	}
	return record, nil
}

func decodeJSON(content []byte) (record map[string]any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	err = decoder.Decode(&record)
	return record, err
}

// decodeDotenv gathers the variables that hold SOPS's own data under "sops", as the other formats do.
func decodeDotenv(content string) map[string]any {
	record := map[string]any{}
	for line := range strings.Lines(content) {
		name, value, found := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		if strings.HasPrefix(name, "sops_") {
			name = "sops"
		}
		if found && !strings.HasPrefix(name, "#") {
			record[name] = value
		}
	}
	return record
}
