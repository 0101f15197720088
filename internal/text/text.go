// Package text reads the files that people write, however their editor saved them.
// It also counts, quotes and splits text for messages and commands.
package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize is the largest file that planrun reads.
const MaxFileSize = 32 << 20

// Read returns the bytes of a regular file of at most [MaxFileSize].
func Read(files fs.FS, name string) ([]byte, error) {
	return read(name, func(name string) (fs.FileInfo, error) { return fs.Stat(files, name) }, files.Open)
}

// ReadPath is [Read] for a path on disk.
func ReadPath(path string) ([]byte, error) {
	return read(path, os.Stat, func(path string) (fs.File, error) { return os.Open(path) })
}

func read(name string, stat func(string) (fs.FileInfo, error), open func(string) (fs.File, error)) ([]byte, error) {
	// Stat comes first because opening a named pipe blocks.
	info, err := stat(name)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	var file fs.File
	if err == nil {
		file, err = open(name)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%s: %w", name, pathErr.Err) // without the system call's name
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file, name)
}

// ReadAll reads a stream of at most [MaxFileSize].
func ReadAll(stream io.Reader, name string) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(stream, MaxFileSize+1))
	if len(content) > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxFileSize>>20)
	}
	return content, err
}

// Clean returns content as UTF-8 with no byte order mark and with \n line ends.
func Clean(content []byte) []byte {
	// Neither decoder fails, and Nop leaves bytes that are not UTF-8 for CheckEncoding to find.
	content, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if !bytes.ContainsRune(content, '\r') {
		return content
	}
	content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(content, []byte("\r"), []byte("\n"))
}

// CheckEncoding refuses cleaned text that is not UTF-8. Decoders would silently
// replace each invalid byte.
func CheckEncoding(name, content string) error {
	number := 0
	for line := range strings.Lines(content) {
		number++
		if !utf8.ValidString(line) {
			return fmt.Errorf("%s:%d: this line is not UTF-8; save the file in that encoding", name, number)
		}
	}
	return nil
}
