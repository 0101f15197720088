// Package credentials keeps the Secrets with an instance's keys and passwords. It
// never replaces a generated value, nor makes a new one for data that needs the old.
package credentials

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/volumes"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/text"
)

// generatedAnnotation lists the credentials that planrun made up, which exist
// nowhere else. It is on their Secret, so it is written and restored with them.
const generatedAnnotation = "planrun/generated"

// A Fill is given the data that a Secret holds, or nil if there is no Secret, and returns the keys to set.
type Fill func(held map[string][]byte) (map[string][]byte, error)

// A Store writes an instance's key Secrets.
type Store struct {
	Task      bundle.Task
	Inventory *journal.Inventory
	Volumes   *volumes.Index
	Writer    apply.Writer
	Mask      *secret.Mask
}

// Ensure creates or completes a Secret, and names the keys that it sets.
func (s Store) Ensure(ctx context.Context, ref kube.Ref, live *kube.Object, fill Fill) (change engine.Change, keys []string, err error) {
	if err := s.refuseLost(ctx, ref.Name, live); err != nil {
		return change, nil, err
	}
	var held map[string][]byte
	if live != nil {
		held = kube.SecretData(live)
	}
	data, err := fill(held)
	if err != nil {
		return change, nil, fmt.Errorf("%s: %w", ref.ID, err)
	}
	generated, err := s.generatedAfter(ref.Name, live, data)
	if err != nil {
		return change, nil, err
	}
	maps.DeleteFunc(data, func(key string, value []byte) bool { return bytes.Equal(held[key], value) })
	keys = slices.Sorted(maps.Keys(data))
	manifest := kube.With(s.Task.Mark(ref.New()), kube.EncodeData(data), "data")
	s.Mask.AddObject(map[string]any{"apiVersion": "v1", "kind": "Secret", "data": manifest.Object["data"]})
	if live == nil {
		if generated != nil {
			manifest = kube.With(manifest, strings.Join(generated, ","), "metadata", "annotations", generatedAnnotation)
		}
		return engine.Change{Verb: engine.Created, Note: strings.Join(keys, ", ")}, keys, s.Writer.Create(ctx, ref, manifest)
	}
	if err := s.Inventory.RefuseOthers(live); err != nil || len(data) == 0 && slices.Equal(generated, kube.ListAnnotation(live, generatedAnnotation)) {
		return engine.Change{Verb: engine.Unchanged}, nil, err
	}
	_, err = s.Writer.Merge(ctx, ref, map[string]any{"data": manifest.Object["data"], "metadata": map[string]any{
		"resourceVersion": live.GetResourceVersion(),
		"annotations":     map[string]any{generatedAnnotation: strings.Join(generated, ",")},
	}}, kube.Manager)
	return engine.Change{Verb: engine.Updated, Note: cmp.Or(strings.Join(keys, ", "), "which keys are generated")}, keys, err
}

// generates reports whether the taskserv declares a credential with no source.
func (s Store) generates(key string) bool {
	credential := kube.Field[map[string]any](&kube.Object{Object: s.Task.Plan.Values}, "credentials", key)
	for field, value := range credential {
		if field != "length" && value != "" {
			return false
		}
	}
	return credential != nil
}

// generatedAfter returns the generated keys of a Secret once it holds data. It refuses to overwrite one.
func (s Store) generatedAfter(name string, live *kube.Object, data map[string][]byte) (generated []string, err error) {
	if name != s.Task.CredentialsSecret() {
		return nil, nil
	}
	held := kube.SecretData(live)
	for _, key := range kube.ListAnnotation(live, generatedAnnotation) {
		switch {
		case held[key] == nil:
		case data[key] == nil || s.generates(key):
			generated = append(generated, key)
		case !bytes.Equal(held[key], data[key]):
			return nil, fmt.Errorf("%s: its key %s was generated, and planrun never overwrites one. To use the given value, "+
				"change it in the service and then put it in the Secret yourself; or, if nothing needs the old one, remove that key", kube.IDOf(live), key)
		}
	}
	for key := range data {
		if held[key] == nil && s.generates(key) {
			generated = append(generated, key)
		}
	}
	return text.Union(generated), nil
}

// LostKeys names the generated keys that a Secret should hold, and does not.
func LostKeys(secret *kube.Object) []string {
	return slices.DeleteFunc(kube.ListAnnotation(secret, generatedAnnotation), func(key string) bool { return kube.SecretData(secret)[key] != nil })
}

// RefuseLosses stops a run whose pods would start without a key that their data was written with.
func (s Store) RefuseLosses(ctx context.Context) error {
	secrets, err := s.Volumes.KeySecrets(ctx)
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		err = errors.Join(err, s.refuseLost(ctx, name, secrets[name]))
	}
	return err
}

// refuseLost returns an error if a Secret, or a generated key of it, is gone and data was written with it.
func (s Store) refuseLost(ctx context.Context, name string, live *kube.Object) error {
	lost := kube.Secrets.Ref(s.Task.Namespace, name).String()
	if live != nil {
		keys := slices.DeleteFunc(LostKeys(live), func(key string) bool { return !s.generates(key) })
		if len(keys) == 0 {
			return nil
		}
		lost = fmt.Sprintf("the key %s of %s", keys[0], lost)
	}
	storage, err := s.Volumes.WrittenWith(ctx, name)
	if len(storage) == 0 {
		return err
	}
	var claims []string
	for _, object := range storage {
		claims = text.Union(claims, []string{volumes.ClaimID(object).Name})
	}
	return fmt.Errorf("%s is gone, but %s holds data that was written with it, and a new one would not match. "+
		"Restore the Secret from a backup; or, to start again with a new one, run %s and then init",
		lost, kube.IDOf(storage[0]), s.Volumes.Advice.Unprotect(s.Task.Namespace, claims...))
}
