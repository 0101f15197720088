package taskserv

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/sops"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/internal/values"
)

// Decryption says whether a loader opens SOPS files. A file that stays shut gives
// placeholders, so only [DecryptAlways] makes a bundle that may be run.
type Decryption int

// The choices of a [Loader].
const (
	DecryptAlways Decryption = iota
	DecryptIfPossible
	DecryptNever
)

// parallelDecryptions is above the number of processors, as a key service is mostly waited for.
const parallelDecryptions = 8

func (l Loader) decrypt(ctx context.Context, request Request) (Request, error) {
	if l.Decryption == DecryptNever {
		return request, nil
	}
	plain, err := request.Values.Decrypt(ctx)
	if l.Decryption == DecryptIfPossible && errors.Is(err, sops.ErrNoKey) {
		return request, nil
	}
	request.Values = plain
	return request, err
}

// decryptAll returns the requests with their real values. Its error is a [*RequestError].
func (l Loader) decryptAll(ctx context.Context, requests []Request) ([]Request, error) {
	requests = slices.Clone(requests)
	return requests, fanout.First(fanout.UntilError(len(requests), parallelDecryptions, func(i int) (err error) {
		if requests[i], err = l.decrypt(ctx, requests[i]); err != nil {
			return &RequestError{Index: i, Err: err}
		}
		return nil
	}))
}

// Undecrypted names the SOPS files whose values are placeholders.
func (t *Taskserv) Undecrypted() []string { return t.given.Placeholders().Sources() }

func (t *Taskserv) placeholders() (found []string) {
	text.MapScalars(t.given.Placeholders().Record(), func(scalar any) any {
		found = append(found, fmt.Sprint(scalar))
		return nil
	})
	// A boolean or a small number is not masked, and could not be told from others.
	return text.Union(slices.DeleteFunc(found, func(value string) bool { return t.Mask.Text(value) == value }))
}

// A PlaceholderError says that a contract needs the real value of a secret. That value may well be right.
type PlaceholderError struct{ origin, key string }

func (e *PlaceholderError) Error() string {
	return fmt.Sprintf("%s: the contract of %q refuses a placeholder, so it cannot be checked without the file's key", e.origin, e.key)
}

// refusedPlaceholder returns a [*PlaceholderError] if a value that broke its contract is a placeholder, or holds one.
func (r Request) refusedPlaceholder(path values.Path) error {
	placeholders := r.Values.Placeholders()
	if _, held := path.In(placeholders.Record()); held && placeholders.Origin(path) == r.Values.Origin(path) {
		return &PlaceholderError{origin: placeholders.Origin(path), key: path.String()}
	}
	return nil
}
