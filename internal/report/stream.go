package report

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"unicode"

	"golang.org/x/term"
)

// A Stream is standard output or standard error.
type Stream struct {
	io.Writer
	terminal *os.File // nil in a pipe
	colour   bool
	failure  *atomic.Pointer[error]
}

// NewStream finds out whether out is a terminal that wants colour.
func NewStream(out io.Writer) Stream {
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return Stream{Writer: out, failure: &atomic.Pointer[error]{}}
	}
	return Stream{Writer: out, terminal: file, failure: &atomic.Pointer[error]{}, colour: os.Getenv("NO_COLOR") == ""}
}

// Write remembers a failure for [Stream.Err]. A reader that has gone, as head does, is none.
func (s Stream) Write(p []byte) (int, error) {
	n, err := s.Writer.Write(p)
	if err != nil && s.failure != nil && !errors.Is(err, syscall.EPIPE) {
		s.failure.CompareAndSwap(nil, &err)
	}
	return n, err
}

// Err returns the first failure to write, as to a full disk.
func (s Stream) Err() error {
	if s.failure == nil || s.failure.Load() == nil {
		return nil
	}
	return *s.failure.Load()
}

// A Style is a colour or a weight.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint styles text, if the stream takes colour.
func (s Stream) Paint(style Style, text string) string {
	if !s.colour || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Linef writes a line. A stream that is closed is no reason to stop a run.
func (s Stream) Linef(format string, args ...any) {
	_, _ = fmt.Fprintln(s, strings.TrimRight(fmt.Sprintf(format, args...), " "))
}

// Diff writes a unified diff, in colour if the stream takes it.
func (s Stream) Diff(diff string) {
	for line := range strings.Lines(diff) {
		style := map[byte]Style{'+': Green, '-': Red, '@': Cyan}[line[0]]
		line = Printable(strings.TrimSuffix(line, "\n"))
		if style != "" {
			line = s.Paint(style, line)
		}
		_, _ = fmt.Fprintln(s, line)
	}
}

// size returns the terminal's columns and rows.
func (s Stream) size() (width, height int) {
	if width, height, err := term.GetSize(int(s.terminal.Fd())); err == nil && width > 0 && height > 0 {
		return width, height
	}
	return 80, 24
}

// Printable drops the control characters with which a pod's log could control the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}
