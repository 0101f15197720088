package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"filippo.io/age"

	"github.com/planrun/planrun/internal/private"
)

// ParseRecipients reads age public keys, and checks that one file can be encrypted to them all.
func ParseRecipients(keys []string) ([]age.Recipient, error) {
	var recipients []age.Recipient
	for i, key := range keys {
		parsed, err := age.ParseRecipients(strings.NewReader(key))
		if err != nil { // its text may quote a private key
			return nil, fmt.Errorf("number %d is not an age public key, which starts with age1", i+1)
		}
		recipients = append(recipients, parsed...)
	}
	if len(recipients) == 0 {
		return nil, nil
	}
	_, err := age.Encrypt(io.Discard, recipients...)
	return recipients, err
}

// Write saves a backup with mode 0600, encrypted if there are recipients. source writes
// the distribution's files as a tar archive. The file appears only once it is verified,
// and it replaces nothing but another backup.
func Write(path string, header Header, recipients []age.Recipient, source func(io.Writer) error) error {
	if err := checkReplaceable(path); err != nil {
		return err
	}
	header.Format = format
	return private.Create(path, func(file *os.File) error {
		written := sha256.New()
		out, finish := io.MultiWriter(file, written), func() error { return nil }
		if len(recipients) > 0 {
			encrypted, err := age.Encrypt(out, recipients...)
			if err != nil {
				return err
			}
			out, finish = encrypted, encrypted.Close
		}
		// The private key may be elsewhere, so the archive is read back before it is
		// encrypted, and the file is then compared with what was written to it.
		err := Pipe(
			func(check io.Writer) error {
				return Pipe(source, func(files io.Reader) error { return pack(io.MultiWriter(out, check), header, files) })
			},
			func(archive io.Reader) error { return new(File).scan(archive, io.Discard) },
		)
		if err != nil {
			return err
		}
		if err := errors.Join(finish(), file.Sync()); err != nil {
			return err
		}
		stored := sha256.New()
		if _, err := io.Copy(stored, fromStart(file)); err != nil {
			return err
		}
		if !bytes.Equal(stored.Sum(nil), written.Sum(nil)) {
			return fmt.Errorf("%s does not read back as it was written", path)
		}
		return nil
	})
}

func checkReplaceable(path string) error {
	file, err := openRegular(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() == 0 || isEncrypted(file) {
		return nil
	}
	if _, _, err := begin(file); err != nil {
		return fmt.Errorf("%s exists, and is not a backup: choose another name", path)
	}
	return nil
}

// pack writes the archive, taking the files from a tar stream.
func pack(out io.Writer, header Header, files io.Reader) error {
	compressed, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
	archive, sums := tar.NewWriter(compressed), &ledger{}
	add := func(entry *tar.Header, content io.Reader) error {
		if err := archive.WriteHeader(entry); err != nil {
			return err
		}
		return sums.copy(archive, entry, content)
	}
	addText := func(name, content string) error {
		return add(newEntry(name, int64(len(content)), header.Created), strings.NewReader(content))
	}
	encoded, err := json.MarshalIndent(header, "", "  ")
	if err == nil {
		err = addText(headerName, string(encoded)+"\n")
	}
	for source := tar.NewReader(files); err == nil; {
		var given *tar.Header
		if given, err = source.Next(); err == nil && given.Typeflag != tar.TypeDir {
			entry := newEntry(filesPrefix+strings.TrimPrefix(given.Name, "./"), given.Size, header.Created)
			if given.Typeflag != tar.TypeReg {
				return fmt.Errorf("%q is not a regular file", given.Name)
			}
			err = add(entry, source)
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case sums.files == 1:
		return errors.New("the distribution saved no file")
	}
	return errors.Join(addText(sumsName, sums.sums.String()), archive.Close(), compressed.Close())
}
