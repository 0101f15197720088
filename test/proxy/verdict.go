package proxy

import "time"

// A Hook decides the fate of a request. It is called concurrently.
type Hook func(Request) Verdict

// A Verdict is a request's fate. The zero value is Pass.
type Verdict struct {
	fate       fate
	status     int
	retryAfter time.Duration
	release    <-chan struct{}
	then       func()
}

type fate int

const (
	pass fate = iota
	answer
	reset
	dropReply
	hold
)

// Pass forwards the request.
func Pass() Verdict { return Verdict{} }

// Answer replies with a Status object in the server's stead. A positive
// retryAfter is sent as Retry-After, rounded up to seconds, which client-go
// obeys by itself.
func Answer(status int, retryAfter time.Duration) Verdict {
	return Verdict{fate: answer, status: status, retryAfter: retryAfter}
}

// Reset resets the client's TCP connection without forwarding the request. As
// on a real network, the other requests on that connection fail too.
func Reset() Verdict { return Verdict{fate: reset} }

// DropReply forwards the request, lets the server finish it even if the client
// leaves, and then resets the connection as Reset does.
func DropReply() Verdict { return Verdict{fate: dropReply} }

// Hold forwards the request once release is closed, or never if it is nil. A
// request whose client leaves meanwhile does not reach the server.
func Hold(release <-chan struct{}) Verdict { return Verdict{fate: hold, release: release} }

// Then calls f when the server has answered a forwarded request and the client
// does not know yet: the moment to kill a client just after its write.
func (v Verdict) Then(f func()) Verdict {
	v.then = f
	return v
}
