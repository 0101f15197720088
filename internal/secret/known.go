package secret

// A Known is a secret, with what a mask knows about it.
type Known struct {
	// Value need not be UTF-8.
	Value    []byte `json:"value"`
	Derived  bool   `json:"derived,omitempty"`
	Number   bool   `json:"number,omitempty"`
	Borrowed bool   `json:"borrowed,omitempty"`
}

// Export is [Mask.Within] for a later process, which passes the result to [Mask.Import].
func (m *Mask) Export(text string) (known []Known) {
	values := m.Within(text)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, value := range values {
		known = append(known, Known{Value: []byte(value), Derived: m.known[value].derived, Number: m.known[value].number, Borrowed: m.borrowed[value]})
	}
	return known
}

// Import adds the secrets of another mask.
func (m *Mask) Import(known []Known) {
	for _, k := range known {
		m.add(entry{derived: k.Derived, number: k.Number}, string(k.Value))
		if k.Borrowed {
			m.borrow(string(k.Value))
		}
	}
}
