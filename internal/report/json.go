package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/planrun/planrun/engine"
)

// JSON returns a printer that writes each event as a line of JSON.
func JSON(out io.Writer) Printer { return &jsonPrinter{out: out} }

type jsonPrinter struct {
	mu  sync.Mutex
	out io.Writer
}

func (p *jsonPrinter) Print(event engine.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = Line(p.out, event) // a run must not stop because nobody reads its events
}

func (*jsonPrinter) Close() {}

// Line writes a value as one line of JSON.
func Line(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Lines writes each result, which must have at least one field, as a line of JSON that starts with its type.
func Lines[T any](out io.Writer, kind string, results ...T) error {
	for _, result := range results {
		var line bytes.Buffer
		if err := Line(&line, result); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, `{"type":%q,%s`, kind, line.Bytes()[1:]); err != nil {
			return err
		}
	}
	return nil
}
