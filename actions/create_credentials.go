package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/keys"
)

// placeholderLength is that of what stands for a credential whose source a preview may not read.
const placeholderLength = 32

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
			value, err := s.credential(ctx, key, credentials[key], held[key])
			if err != nil {
				return nil, &deploy.InputError{Err: fmt.Errorf("credentials.%s: %w", key, err)}
			}
			if value != nil {
				s.State.Mask.Add(string(value))
				data[key] = value
			}
		}
		return data, nil
	})
}

// credential returns what a key should hold, given what it holds. It is nil if the stored value has to do.
func (s stepRun) credential(ctx context.Context, key string, c credential, held []byte) (value []byte, err error) {
	switch sources := c.sources(); {
	case sources > 1, sources == 0 && c.Length <= 0:
		return nil, errors.New("give a length, or one of from_env, from_file, from_age, from_sops and from_command")
	case sources == 0 && held != nil:
		return held, nil
	case sources == 0:
		return keys.Password(c.Length), nil
	case s.Task.NoDecrypt && c.needsKey():
		return storedOrPlaceholder(held), nil // the bundle warns of it
	default:
		dir := cmp.Or(s.Task.CredentialDirs[key], s.call.Plan.Dir)
		value, err = s.Supplied.Ask(key, func() ([]byte, error) { return c.read(ctx, dir) })
	}

	switch absent := errors.Is(err, errNotSet) || errors.Is(err, fs.ErrNotExist); {
	case absent && s.Task.NoDecrypt:
		s.Warn(ctx, "not checked: the credential %s, as %v", key, err)
		return storedOrPlaceholder(held), nil
	case absent && held != nil:
		s.Warn(ctx, "keeping the stored %s: %v", key, err)
		return nil, nil
	}
	return value, err
}

func storedOrPlaceholder(held []byte) []byte {
	if held != nil {
		return nil
	}
	return keys.Password(placeholderLength)
}
