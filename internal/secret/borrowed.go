package secret

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
)

// AddBorrowed is [Mask.AddObject] for an object that a template has read from the cluster.
// A later command may not read it, so a run remembers those values that it passes on.
func (m *Mask) AddBorrowed(object map[string]any) {
	if !IsSecret(object) {
		return
	}
	m.AddObject(object)
	data, _ := object["data"].(map[string]any)
	for _, encoded := range data {
		value, _ := base64.StdEncoding.DecodeString(fmt.Sprint(encoded)) // the server has checked it
		m.borrow(string(value))
	}
}

func (m *Mask) borrow(value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.borrowed == nil {
		m.borrowed = map[string]bool{}
	}
	m.borrowed[value] = true
}

// Borrowed lists the values of [Mask.AddBorrowed].
func (m *Mask) Borrowed() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.borrowed))
}
