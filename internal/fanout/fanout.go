// Package fanout runs independent pieces of work concurrently, within a limit.
package fanout

import (
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// All calls work for each index below n, at most limit at once. A failure stops
// nothing. It returns every error, joined in the order of the indexes.
func All(n, limit int, work func(i int) error) error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(max(limit, 1))
	for i := range n {
		group.Go(func() error {
			errs[i] = work(i)
			return nil
		})
	}
	return errors.Join(append(errs, group.Wait())...)
}

// UntilError is [All], but starts no more work after a failure. Work that has
// started is left to finish, so that no write is cut off halfway.
func UntilError(n, limit int, work func(i int) error) error {
	var failed atomic.Bool
	return All(n, limit, func(i int) error {
		if failed.Load() {
			return nil
		}
		err := work(i)
		if err != nil {
			failed.Store(true)
		}
		return err
	})
}

// First returns the first of the errors that [All] or [UntilError] has joined.
func First(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()[0]
	}
	return err
}

// Do is [All] for a few different pieces of work, all at once.
func Do(work ...func() error) error {
	return All(len(work), len(work), func(i int) error { return work[i]() })
}
