package tumblebug

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// A statusError is an answer other than success.
type statusError struct {
	request string
	status  int
	message string
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("%s: %d %s", e.request, e.status, http.StatusText(e.status))
	switch {
	case isDenied(e):
		return text + ": check PLANRUN_TUMBLEBUG_USERNAME and PLANRUN_TUMBLEBUG_PASSWORD, or PLANRUN_TUMBLEBUG_TOKEN"
	case e.message == "":
		return text
	}
	return text + ": " + e.message
}

// A lostError means that a request had no answer.
type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

// statusOf returns 0 unless the server answered.
func statusOf(err error) int {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.status
	}
	return 0
}

// isLost reports whether the request may or may not have been acted on. That
// is so too when a proxy, or the server's own timeout, answers in its place.
func isLost(err error) bool {
	switch statusOf(err) {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return errors.As(err, new(lostError))
}

func isDenied(err error) bool {
	return statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden
}

// hasMessage reports whether the server's message contains a phrase. Its status codes
// are too coarse to decide by.
func hasMessage(err error, phrase string) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && strings.Contains(e.message, phrase)
}

// errorMessage returns the message in a reply, with credentials masked. An upstream
// message, such as the cloud's, is nested as JSON inside the server's own.
func (c *Client) errorMessage(content []byte) string {
	for {
		var reply struct{ Message string }
		if json.Unmarshal(content, &reply) != nil || reply.Message == "" {
			break
		}
		content = []byte(reply.Message)
	}
	message := string(content)
	login := base64.StdEncoding.EncodeToString([]byte(c.config.Username + ":" + c.config.Password))
	for _, secret := range []string{login, c.config.Password, c.config.Token} {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return fmt.Sprintf("%.1000s", strings.Join(strings.Fields(message), " "))
}

// wrapError prefixes *err, if there is one, with the resource's kind and name.
func wrapError(err *error, kind, name string) {
	if *err != nil {
		*err = fmt.Errorf("%s %s: %w", kind, name, *err)
	}
}
