package tumblebug

import (
	"context"
	"fmt"
	"net/http"

	"github.com/planrun/planrun/internal/clock"
)

// lostReplyChecks is how many times to check whether a request with a lost reply took effect.
const lostReplyChecks = 5

// A probe reports whether something exists.
type probe func(context.Context) (bool, error)

// check probes with one of the server's check calls, the only ones that distinguish
// "not found" from an error.
func (c *Client) check(segments ...string) probe {
	return func(ctx context.Context) (bool, error) {
		var reply struct{ Exists *bool }
		err := c.get(ctx, c.path(segments...), &reply)
		switch {
		case hasMessage(err, noNamespace):
			return false, nil
		case err != nil:
			return false, err
		case reply.Exists == nil:
			return false, fmt.Errorf("GET %s: the reply does not say whether it exists", c.path(segments...))
		}
		return *reply.Exists, nil
	}
}

// create calls post unless the thing exists.
func (c *Client) create(ctx context.Context, exists probe, post func() error) error {
	if found, err := exists(ctx); found || err != nil {
		return err
	}
	return c.insist(ctx, exists, post)
}

// insist calls post, and again if the request was lost. After any failure it looks first:
// the server may have acted all the same, or someone else may have.
func (c *Client) insist(ctx context.Context, exists probe, post func() error) error {
	for try := 1; ; try++ {
		failure := post()
		if failure == nil {
			return nil
		}
		for range lostReplyChecks {
			if found, err := exists(ctx); found || err != nil {
				return err
			}
			if !isLost(failure) || c.pause(ctx) != nil {
				return failure
			}
		}
		if try == maxAttempts {
			return failure
		}
	}
}

// remove deletes path until the thing is gone. The server fails a deletion that
// the cloud has not finished yet, in the same words as any other. It is never
// told to force one: it would forget the thing, and leave it running.
func (c *Client) remove(ctx context.Context, exists probe, path string) error {
	return c.poll(ctx, func() (bool, error) {
		if found, err := exists(ctx); !found {
			return true, err
		}
		err := c.send(ctx, http.MethodDelete, path, nil, nil)
		if isDenied(err) || hasMessage(err, "still referenced") {
			return true, err
		}
		if found, err := exists(ctx); !found {
			return true, err
		}
		return false, err
	})
}

// poll calls try, with pauses, until it is done. A try that is not done may
// return a reason, which is reported if time runs out.
func (c *Client) poll(ctx context.Context, try func() (done bool, err error)) error {
	var reason error
	for {
		done, err := try()
		if done && (err == nil || ctx.Err() == nil || reason == nil) {
			return err
		}
		if ctx.Err() == nil {
			reason = err
		}
		if err := c.pause(ctx); err != nil && reason != nil {
			return fmt.Errorf("%w: %w", err, reason)
		} else if err != nil {
			return err
		}
	}
}

func (c *Client) pause(ctx context.Context) error { return clock.Sleep(ctx, c.config.Pause) }
