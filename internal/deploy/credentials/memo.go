package credentials

import "sync"

// A Memo keeps what key services and commands have answered during one run. Its
// preflight and its steps then ask once, and go by the same value.
type Memo struct {
	mu      sync.Mutex
	answers map[string][]byte
}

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
