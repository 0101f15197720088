package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/planrun/planrun/internal/text"
)

// readArchive visits the files and links of a .tgz, within the limits. It reads the stream to its end.
func readArchive(stream io.Reader, visit func(header *tar.Header, content io.Reader) error) error {
	unzipped, err := gzip.NewReader(stream)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) {
		return errors.New("it is not a .tgz archive")
	}
	if err != nil {
		return err
	}
	// Headers take room too, and the reader skips any number of some kinds.
	archive, left := tar.NewReader(io.LimitReader(unzipped, 2*maxUnpacked)), budget{limit: maxUnpacked}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream)
			return err
		}
		if err != nil {
			return fmt.Errorf("reading its archive: %w", err)
		}
		if err := left.spend(header.Size); err != nil {
			return err
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		// Helm takes a backslash for a slash.
		if err := checkName(strings.ReplaceAll(header.Name, `\`, "/")); err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeDir:
		case tar.TypeReg, tar.TypeSymlink:
			err = visit(header, archive)
		default:
			err = fmt.Errorf("its entry %q is not a file, a folder or a symbolic link", header.Name)
		}
		if err != nil {
			return err
		}
	}
}

// checkArchive reads a chart, which stays packed.
func checkArchive(stream io.Reader) error {
	return readArchive(stream, func(header *tar.Header, _ io.Reader) error {
		if header.Typeflag == tar.TypeSymlink {
			return fmt.Errorf("its entry %q is a link, which a packaged chart cannot have", header.Name)
		}
		return nil
	})
}

func unpack(stream io.Reader, dir string) error {
	escaping, err := writeTree(dir, func(w *treeWriter) error {
		return readArchive(stream, func(header *tar.Header, content io.Reader) error {
			if header.Typeflag == tar.TypeSymlink {
				return w.link(header.Name, header.Linkname)
			}
			return w.file(header.Name, isExecutable(header.FileInfo().Mode()), content)
		})
	})
	if err == nil && len(escaping) > 0 {
		return escapingLink(escaping[0])
	}
	return err
}

// pack makes a .tgz that depends only on the files' names and content. It leaves out hidden
// files, as that is where keys and version control live.
func pack(files fs.FS) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive, left := tar.NewWriter(zipped), budget{limit: maxUnpacked}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := err == nil && name != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || err != nil || entry.IsDir():
			return err
		}
		return packFile(archive, &left, files, name)
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > maxDownload {
		return nil, tooLarge("its archive", maxDownload)
	}
	return packed.Bytes(), nil
}

// packFile stores a link as the file that it leads to, so files must reach nothing outside its folder.
func packFile(archive *tar.Writer, left *budget, files fs.FS, name string) error {
	content, err := text.Read(files, name)
	if err != nil {
		return err
	}
	info, err := fs.Stat(files, name)
	if err != nil {
		return err
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(content)), Mode: int64(modeOf(isExecutable(info.Mode())))}
	if err := left.spend(header.Size); err != nil {
		return err
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = archive.Write(content)
	return err
}
