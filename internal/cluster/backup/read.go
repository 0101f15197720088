package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"filippo.io/age"

	"github.com/planrun/planrun/internal/keys"
)

// A File is a backup that has been read to its end, and found whole.
type File struct {
	Header
	// Path is where it was opened.
	Path string
	// ID is the digest of its content, encrypted or not.
	ID string

	file *os.File
}

// errNewer is not damage.
var errNewer = errors.New("upgrade planrun")

// Open verifies a backup. It decrypts with the keys that [keys.AgeIdentities] finds.
func Open(path string) (*File, error) {
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, file: file}
	if err := f.read(io.Discard); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close releases the file.
func (f *File) Close() { _ = f.file.Close() }

// Extract writes the distribution's files as a tar archive, and verifies them again.
func (f *File) Extract(files io.Writer) error {
	again := &File{Path: f.Path, file: f.file}
	if err := again.read(files); err != nil {
		return err
	}
	if again.ID != f.ID {
		return fmt.Errorf("%s has changed since it was opened", f.Path)
	}
	return nil
}

func (f *File) read(files io.Writer) (err error) {
	archive := fromStart(f.file)
	if isEncrypted(f.file) {
		var identities []age.Identity
		if identities, err = keys.AgeIdentities(); err != nil {
			return fmt.Errorf("%s is encrypted: %w", f.Path, err)
		}
		archive, err = age.Decrypt(archive, identities...)
		if _, locked := errors.AsType[*age.NoIdentityMatchError](err); locked {
			return fmt.Errorf("%s is not encrypted to any of the age keys given", f.Path)
		}
	}
	if err == nil {
		err = f.scan(archive, files)
	}
	switch {
	case errors.Is(err, errNewer):
		return fmt.Errorf("%s has format %d, and this planrun knows %d: %w", f.Path, f.Format, format, err)
	case err != nil:
		return fmt.Errorf("%s is damaged, or is not a backup: %w", f.Path, err)
	}
	return nil
}

// scan reads an archive to its end, and sets the Header and the ID.
func (f *File) scan(compressed io.Reader, files io.Writer) error {
	archive, entry, err := begin(compressed)
	if err != nil {
		return err
	}
	sums, out := &ledger{}, tar.NewWriter(files)
	var header bytes.Buffer
	if err := sums.copy(&header, entry, archive); err != nil {
		return err
	}
	switch err := json.Unmarshal(header.Bytes(), &f.Header); {
	case f.Format > format:
		return errNewer
	case err != nil || f.Format < 1:
		return errors.New(headerName + " cannot be read")
	}
	for entry, err = archive.Next(); err == nil && entry.Name != sumsName; entry, err = archive.Next() {
		name, isFile := strings.CutPrefix(entry.Name, filesPrefix)
		if !isFile {
			return fmt.Errorf("it holds %q", entry.Name)
		}
		if err := out.WriteHeader(newEntry(name, entry.Size, f.Created)); err != nil {
			return err
		}
		if err := sums.copy(out, entry, archive); err != nil {
			return err
		}
	}
	if err != nil {
		return fmt.Errorf("it ends before its %s: %w", sumsName, err)
	}
	// Only the very end of the stream shows whether gzip's and age's own checks hold.
	want := sums.sums.String()
	listed, err := io.ReadAll(io.LimitReader(archive, int64(len(want))+1))
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(archive.rest, maxHeader))
	}
	if err != nil {
		return err
	}
	if string(listed) != want {
		return errors.New("its files do not match its " + sumsName)
	}
	id := sha256.Sum256(listed)
	f.ID = hex.EncodeToString(id[:])
	return out.Close()
}

// An archiveReader is a tar reader, with the stream that it reads.
type archiveReader struct {
	*tar.Reader
	rest io.Reader
}

// begin opens an archive at its first entry, which must be the header.
func begin(compressed io.Reader) (archiveReader, *tar.Header, error) {
	plain, err := gzip.NewReader(compressed)
	if err != nil {
		return archiveReader{}, nil, err
	}
	archive := archiveReader{Reader: tar.NewReader(plain), rest: plain}
	entry, err := archive.Next()
	if err == nil && (entry.Name != headerName || entry.Size > maxHeader) {
		err = errors.New("it does not start with " + headerName)
	}
	return archive, entry, err
}

// openRegular refuses a pipe, which could block, and cannot be read twice.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

func fromStart(file *os.File) io.Reader { return io.NewSectionReader(file, 0, math.MaxInt64) }

func isEncrypted(file *os.File) bool {
	start, _ := io.ReadAll(io.LimitReader(fromStart(file), int64(len(ageMagic)))) // the next read meets any fault again
	return string(start) == ageMagic
}
