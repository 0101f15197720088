package eval

import (
	"strings"

	"github.com/planrun/planrun/templates/internal/syntax"
	"github.com/planrun/planrun/templates/internal/value"
)

// An Origin says which part of a template wrote the output from Offset on.
type Origin struct {
	Offset int
	// Line is in the rendered template: for another file's text, it is the
	// line that included or extended that file.
	Line int
	// Verbatim text advances through the template's lines; a tag's does not.
	Verbatim bool
}

// originSize is about what an [Origin] takes in memory, with room to grow.
const originSize = 48

// A writer collects output.
type writer struct {
	value.Builder
	tracksOrigins bool
	origins       []Origin
	// outerLine is the line of the rendered template that led to another file.
	outerLine int
}

func (f frame) write(text value.Text, at *syntax.Position, verbatim bool) error {
	if f.out.tracksOrigins && text.S != "" {
		f.out.track(text.S, at.Line, verbatim)
	}
	f.out.Print(text, at)
	if f.out.Err() != nil {
		return f.out.Err()
	}
	return f.Allocate(originSize + value.Size(text))
}

// track notes the origin of text, which is about to be written. Long text gets
// several, so that finding a line never has far to count.
func (w *writer) track(text string, line int, verbatim bool) {
	if w.outerLine > 0 {
		line, verbatim = w.outerLine, false
	}
	const stride = 4096
	for start := 0; start < len(text) && (verbatim || start == 0); start += stride {
		w.origins = append(w.origins, Origin{w.Len() + start, line, verbatim})
		line += strings.Count(text[start:min(start+stride, len(text))], "\n")
	}
}

// attribute credits what is written, until restore is called, to line.
func (w *writer) attribute(line int) (restore func()) {
	outer := w.outerLine
	if outer == 0 {
		w.outerLine = line
	}
	return func() { w.outerLine = outer }
}
