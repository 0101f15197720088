package credentials

import (
	"io/fs"
	"maps"
	"sync"
)

// A Memo keeps what key services and commands have answered during one run. Its
// preflight and its steps then ask once, and go by the same value.
type Memo struct {
	mu      sync.Mutex
	answers map[string][]byte
	closed  bool
}

// Replaying returns a memo with the answers of an earlier run. It asks nothing itself.
func Replaying(answers map[string][]byte) *Memo { return &Memo{answers: answers, closed: true} }

// Answers returns all that has been answered.
func (m *Memo) Answers() map[string][]byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.answers)
}

// unansweredError counts as a source that is absent, so a stored credential is kept.
type unansweredError struct{}

func (unansweredError) Error() string { return "it was not supplied when the plan was made" }
func (unansweredError) Unwrap() error { return fs.ErrNotExist }

// Ask returns the answer that was given to the question, or else asks it. A nil Memo always asks.
func (m *Memo) Ask(question string, ask func() ([]byte, error)) ([]byte, error) {
	if m == nil {
		return ask()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if answer, known := m.answers[question]; known {
		return answer, nil
	}
	if m.closed {
		return nil, unansweredError{}
	}
	answer, err := ask()
	if err != nil {
		return nil, err
	}
	if m.answers == nil {
		m.answers = map[string][]byte{}
	}
	m.answers[question] = answer
	return answer, nil
}
