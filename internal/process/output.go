package process

import (
	"fmt"
	"io"
	"strings"
)

// An Output keeps what a program prints, and fails its write past a limit.
type Output struct {
	// Limit is in bytes.
	Limit int
	// Err is set once the limit has been passed.
	Err error

	kept strings.Builder
}

func (o *Output) Write(p []byte) (int, error) {
	if o.kept.Len()+len(p) > o.Limit {
		o.Err = fmt.Errorf("its output is larger than the limit of %d KiB", o.Limit>>10)
		return 0, io.ErrShortWrite
	}
	return o.kept.Write(p)
}

func (o *Output) String() string { return o.kept.String() }
