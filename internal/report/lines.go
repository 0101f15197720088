package report

import (
	"bytes"
	"fmt"
	"io"
)

// Lines writes each result, a struct with at least one field, as a line of JSON that starts with its type.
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
