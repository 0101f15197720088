package text

import "bytes"

// A Tail is a writer that keeps only the end of its input, so that a program
// that prints in an endless loop does not fill planrun's memory.
type Tail struct {
	// Keep is how many bytes it keeps.
	Keep int
	kept []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	if t.kept = append(t.kept, p...); len(t.kept) > 2*t.Keep {
		t.kept = bytes.Clone(t.kept[len(t.kept)-t.Keep:])
	}
	return len(p), nil
}

func (t *Tail) String() string { return string(t.kept[max(len(t.kept)-t.Keep, 0):]) }
