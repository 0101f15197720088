// Package report prints events and results: live on a terminal, as plain lines
// in a pipe, or as JSON. Progress goes to standard error, results to standard output.
package report

import "github.com/planrun/planrun/engine"

// A Printer prints a stream of events. It is safe for concurrent use.
type Printer interface {
	Print(engine.Event)
	// Close leaves the terminal clean.
	Close()
}
