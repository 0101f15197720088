package actions

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/keys"
	"github.com/planrun/planrun/internal/text"
)

// A credential is one key of `taskserv.credentials`. A source beats a length, so
// that users can supply a password that the taskserv would generate.
type credential struct {
	Length   int    `json:"length"`
	FromEnv  string `json:"from_env"`
	FromFile string `json:"from_file"`
	FromAge  string `json:"from_age"`
}

var errNotSet = errors.New("is not set")

func credentialsAction() engine.Action {
	return kubeAction[noParams]{
		file: hasNoFile, do: createCredentials,
		effects: func(plan *engine.Plan, _ noParams) engine.Effects {
			if declared, _ := plan.Values["credentials"].(map[string]any); len(declared) == 0 {
				return engine.Effects{}
			}
			return engine.Effects{Secret: bundle.Instance{Name: plan.Name}.CredentialsSecret()}
		},
	}
}

func createCredentials(ctx context.Context, s stepRun, _ noParams) ([]engine.Change, error) {
	declared, _ := s.call.Plan.Values["credentials"].(map[string]any)
	credentials, err := decodeParams[map[string]credential](declared)
	if err != nil {
		return nil, &deploy.InputError{Err: fmt.Errorf("taskserv.credentials: %w", err)}
	}
	if len(credentials) == 0 {
		return nil, nil
	}
	return s.EnsureSecret(ctx, s.step, func(held map[string][]byte) (map[string][]byte, error) {
		data := map[string][]byte{}
		for _, key := range slices.Sorted(maps.Keys(credentials)) {
			value, err := credentials[key].value(s.call.Plan.Dir, held[key])
			if absent := errors.Is(err, errNotSet) || errors.Is(err, fs.ErrNotExist); absent && held[key] != nil {
				s.Warn(ctx, "keeping the stored %s: %v", key, err)
				continue
			}
			if err != nil {
				return nil, &deploy.InputError{Err: fmt.Errorf("credentials.%s: %w", key, err)}
			}
			s.State.Mask.Add(string(value))
			data[key] = value
		}
		return data, nil
	})
}

// value returns what the key should hold, given what it holds.
func (c credential) value(dir string, held []byte) ([]byte, error) {
	sources := slices.DeleteFunc([]string{c.FromEnv, c.FromFile, c.FromAge}, func(source string) bool { return source == "" })
	switch {
	case len(sources) > 1, len(sources) == 0 && c.Length <= 0:
		return nil, errors.New("give a length, or one of from_env, from_file and from_age")
	case len(sources) == 0 && held != nil:
		return held, nil
	case len(sources) == 0:
		return keys.Password(c.Length), nil
	case c.FromEnv != "" && os.Getenv(c.FromEnv) == "":
		return nil, fmt.Errorf("the environment variable %s %w", c.FromEnv, errNotSet)
	case c.FromEnv != "":
		return []byte(os.Getenv(c.FromEnv)), nil
	}

	path := sources[0]
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	content, err := text.ReadPath(path)
	if err == nil && c.FromAge != "" {
		if content, err = keys.Decrypt(content); err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}
	// The line end that an editor leaves after a token is no part of it.
	if line := bytes.TrimRight(text.Clean(content), "\n"); utf8.Valid(line) && !bytes.ContainsAny(line, "\n\x00") {
		content = line
	}
	if err == nil && len(content) == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	return content, err
}
