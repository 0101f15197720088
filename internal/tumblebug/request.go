package tumblebug

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/time/rate"

	"github.com/planrun/planrun/internal/clock"
)

const (
	maxAttempts = 3        // of a request whose reply is lost
	maxReply    = 64 << 20 // a listing takes a few kilobytes a VM
)

// object is the body of a request.
type object = map[string]any

// get reads path into reply, and tries again if the reply is lost.
func (c *Client) get(ctx context.Context, path string, reply any, limits ...*rate.Limiter) error {
	for try := 1; ; try++ {
		err := c.send(ctx, http.MethodGet, path, nil, reply, limits...)
		if !isLost(err) || try == maxAttempts || c.pause(ctx) != nil {
			return err
		}
	}
}

// post makes a request whose reply matters only if it is a refusal.
func (c *Client) post(ctx context.Context, path string, body object) error {
	return c.send(ctx, http.MethodPost, path, body, nil)
}

// send makes a request. It repeats only one that was throttled, and so not acted on.
func (c *Client) send(ctx context.Context, method, path string, body object, reply any, limits ...*rate.Limiter) error {
	limits = append(limits, c.requests)
	return c.poll(ctx, func() (bool, error) {
		for _, limit := range limits {
			// Wait would fail early, with an error of its own, as a deadline nears.
			if err := clock.Sleep(ctx, limit.Reserve().Delay()); err != nil {
				return true, err
			}
		}
		err := c.exchange(ctx, method, path, body, reply)
		return statusOf(err) != http.StatusTooManyRequests, err
	})
}

func (c *Client) exchange(ctx context.Context, method, path string, body object, reply any) error {
	request, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return lostError{err}
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch {
	case err != nil:
		return lostError{fmt.Errorf("%s %s: %w", method, path, err)}
	case response.StatusCode >= http.StatusMultipleChoices:
		return &statusError{method + " " + path, response.StatusCode, c.errorMessage(content)}
	case reply != nil && json.Unmarshal(content, reply) != nil:
		// The reply is not quoted: it may hold a private key.
		return fmt.Errorf("%s %s: the reply is not one of CB-Tumblebug v0.12.9 or later: check the URL", method, path)
	}
	return nil
}

func (c *Client) newRequest(ctx context.Context, method, path string, body object) (*http.Request, error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.config.URL+path, &content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.config.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.config.Token)
	} else if c.config.Username != "" {
		request.SetBasicAuth(c.config.Username, c.config.Password)
	}
	return request, nil
}
