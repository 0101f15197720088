package text

import (
	"bytes"
	"strings"
)

// longestLine bounds the memory that output without line ends can take.
const longestLine = 1 << 20

// Lines is a writer that passes its input to a function, a line at a time.
type Lines struct {
	emit    func(string)
	partial []byte
}

// NewLines returns a writer that calls emit with each line, without its end.
func NewLines(emit func(string)) *Lines { return &Lines{emit: emit} }

func (l *Lines) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		l.partial = append(l.partial, line...)
		if line[len(line)-1] == '\n' || len(l.partial) > longestLine {
			l.Flush()
		}
	}
	return len(p), nil
}

// Flush emits a last line that has no end.
func (l *Lines) Flush() {
	if len(l.partial) > 0 {
		l.emit(strings.TrimRight(string(l.partial), "\r\n"))
		l.partial = l.partial[:0]
	}
}
