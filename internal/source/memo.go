package source

import (
	"maps"
	"sync"
)

// A memo does each key's work once, however many ask at a time. A failure is not remembered.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	turns  map[K]*sync.Mutex
	values map[K]V
}

func (m *memo[K, V]) get(key K, work func() (V, error)) (V, error) {
	turn := m.turn(key)
	turn.Lock()
	defer turn.Unlock()

	m.mu.Lock()
	value, known := m.values[key]
	m.mu.Unlock()
	if known {
		return value, nil
	}
	value, err := work()
	if err == nil {
		m.mu.Lock()
		m.values[key] = value
		m.mu.Unlock()
	}
	return value, err
}

func (m *memo[K, V]) turn(key K) *sync.Mutex {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.turns == nil {
		m.turns, m.values = map[K]*sync.Mutex{}, map[K]V{}
	}
	if m.turns[key] == nil {
		m.turns[key] = &sync.Mutex{}
	}
	return m.turns[key]
}

func (m *memo[K, V]) all() map[K]V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.values)
}
