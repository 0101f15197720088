package taskserv

import (
	"context"
	"encoding/json"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// maxBatch bounds the memory of one Nickel process, which frees little as it goes.
const maxBatch = 50

// A RequestError says which of several requests failed.
type RequestError struct {
	Index int
	Err   error
}

func (e *RequestError) Error() string { return e.Err.Error() }
func (e *RequestError) Unwrap() error { return e.Err }

// LoadAll evaluates many taskservs in few processes. Its error is a [*RequestError].
func (l Loader) LoadAll(ctx context.Context, requests []Request) ([]*Taskserv, error) {
	requests, err := l.decryptAll(ctx, requests)
	if err != nil {
		return nil, err
	}
	loaded := make([]*Taskserv, len(requests))
	// A service that is only a source needs no Nickel.
	var indexes []int
	for i, request := range requests {
		if request.Source == nil {
			indexes = append(indexes, i)
			continue
		}
		if loaded[i], err = l.loadDecrypted(ctx, request); err != nil {
			return nil, &RequestError{Index: i, Err: err}
		}
	}
	workers := min(runtime.GOMAXPROCS(0), 4)
	size := min(max((len(indexes)+workers-1)/workers, 4), maxBatch)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for batch := range slices.Chunk(indexes, size) {
		group.Go(func() error { return l.loadBatch(ctx, requests, loaded, batch) })
	}
	return loaded, group.Wait()
}

// loadBatch fills loaded at the given indexes, from one Nickel process.
func (l Loader) loadBatch(ctx context.Context, all []Request, loaded []*Taskserv, indexes []int) error {
	var requests []Request
	for _, index := range indexes {
		requests = append(requests, all[index])
	}
	queries := make([]query, len(requests))
	for i, request := range requests {
		queries[i] = request.query("all")
	}
	batch := l.withMask(l.Mask.Child(nil))
	answers, batchErr := batch.evaluate(ctx, queries...)

	// Nickel does not say whose secret it met. One that a single answer holds is that answer's.
	secrets, holders := make([][]string, len(requests)), map[string]int{}
	for i, a := range answers {
		secrets[i] = batch.Mask.WithinValue(a.content())
		for _, value := range secrets[i] {
			holders[value]++
		}
	}
	isShared := func(value string) bool { return holders[value] > 1 }

	for i, request := range requests {
		var err error
		if batchErr != nil || slices.ContainsFunc(secrets[i], isShared) {
			// One at a time shows whose error, or whose secret, it is.
			loaded[indexes[i]], err = l.loadDecrypted(ctx, request)
		} else {
			own := l.forService(request)
			own.Mask.Add(secrets[i]...)
			loaded[indexes[i]], err = own.finishLoad(ctx, request, queries[i], answers[i])
		}
		if err != nil {
			return &RequestError{Index: indexes[i], Err: err}
		}
	}
	return nil
}

// content returns the values and the plan as one JSON value.
func (a answer) content() any {
	content := []any{a.Taskserv}
	for _, exported := range a.Plan {
		var steps any
		_ = json.Unmarshal(exported, &steps) // it was cut from valid JSON
		content = append(content, steps)
	}
	return content
}
