// Package backup writes and reads the file that holds a cluster's backup.
//
// The file is a gzipped tar archive, which may be encrypted with age. It holds, in this
// order, backup.json, the distribution's files under files/, and SHA256SUMS. So age, tar
// and sha256sum are enough to open it. It is streamed: no part of it is held in memory,
// or reaches the local disk unencrypted.
package backup

import (
	"archive/tar"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"
	"unicode"
)

const (
	format = 1

	headerName  = "backup.json"
	filesPrefix = "files/"
	sumsName    = "SHA256SUMS"
	ageMagic    = "age-encryption.org/"

	// etcd advises a database of 8 GiB at most.
	maxBytes  = 64 << 30
	maxFiles  = 10_000
	maxHeader = 16 << 20
)

// A Header says whose backup a file is. It is the content of backup.json.
type Header struct {
	Format       int       `json:"format"`
	Cluster      string    `json:"cluster"`
	Distribution string    `json:"distribution"`
	Version      string    `json:"version"`
	Created      time.Time `json:"created"`
	// Authority is the SHA-256 of the public key of the cluster's certificate authority.
	// It tells apart two clusters with one name.
	Authority string `json:"authority"`
	// Serial is the highest number that any machine had had.
	Serial int `json:"serial"`
	// Machines are those that had a Node.
	Machines []Machine `json:"machines"`
}

// A Machine is one machine of a [Header].
type Machine struct {
	Name string `json:"name"`
	Pool string `json:"pool"`
	Host string `json:"host,omitempty"`
	// Protected lists the protected claims whose volumes were on its disks.
	Protected []string `json:"protected,omitempty"`
}

// A ledger copies entries, enforces the limits, and lists their sums as sha256sum does.
type ledger struct {
	sums  strings.Builder
	files int
	bytes int64
}

func (l *ledger) copy(to io.Writer, entry *tar.Header, from io.Reader) error {
	odd := func(r rune) bool { return r == '\\' || unicode.IsControl(r) }
	switch l.files++; {
	case entry.Typeflag != tar.TypeReg || !fs.ValidPath(entry.Name) || strings.ContainsFunc(entry.Name, odd):
		return fmt.Errorf("%q is not a regular file with a plain name", entry.Name)
	case l.files > maxFiles || entry.Size > maxBytes-l.bytes:
		return fmt.Errorf("it is over the limit of %d files or %d GiB", maxFiles, maxBytes>>30)
	}
	l.bytes += entry.Size
	sum := sha256.New()
	_, err := io.Copy(io.MultiWriter(to, sum), from)
	fmt.Fprintf(&l.sums, "%x  %s\n", sum.Sum(nil), entry.Name)
	return err
}

func newEntry(name string, size int64, modified time.Time) *tar.Header {
	return &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, ModTime: modified}
}

// Pipe runs consume on what produce writes. A failure of either ends the other, and the
// error is the first one's.
func Pipe(produce func(io.Writer) error, consume func(io.Reader) error) error {
	reader, writer := io.Pipe()
	results := make(chan error, 2)
	go func() {
		err := produce(writer)
		results <- err
		writer.CloseWithError(err)
	}()
	err := consume(reader)
	if err == nil { // tar pads an archive beyond its end
		_, err = io.Copy(io.Discard, reader)
	}
	results <- err
	reader.CloseWithError(err)
	return cmp.Or(<-results, <-results)
}
