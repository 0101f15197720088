package text

import (
	"context"
	"io/fs"
	"os"
)

// standardInput is the path that stands for it.
const standardInput = "-"

// IsStream reports whether path is standard input or a pipe, which can be read only once.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return path == standardInput || path == os.Stdin.Name() || err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// StreamName is what messages call the stream at path.
func StreamName(path string) string {
	if path == standardInput {
		return "standard input"
	}
	return path
}

// ReadStream is [ReadAll] for standard input or a pipe. It returns when ctx ends.
func ReadStream(ctx context.Context, path string) ([]byte, error) {
	var content []byte
	done := make(chan error, 1)
	go func() { // neither opening a pipe nor reading it can be cancelled
		var err error
		content, err = readStream(path)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-done:
		return content, err
	}
}

func readStream(path string) ([]byte, error) {
	if path == standardInput {
		return ReadAll(os.Stdin, StreamName(path))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file, path)
}
