package source

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/planrun/planrun/internal/fanout"
)

func digestOf(content io.Reader) (string, error) {
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}

func fileDigest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digestOf(file)
}

// treeDigest hashes the name, the type and the content of each file and link in a folder.
// Lock files hold its result, so it is part of their format.
func treeDigest(dir string) (string, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	lines := make([]string, len(names))
	err = fanout.UntilError(len(names), runtime.GOMAXPROCS(0), func(i int) error {
		kind, content, err := describeFile(filepath.Join(dir, names[i]))
		lines[i] = kind + "\x00" + names[i] + "\x00" + content + "\x00"
		return err
	})
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	for _, line := range lines {
		hash.Write([]byte(line))
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}

// describeFile returns a link's target, or a file's digest.
func describeFile(path string) (kind, content string, err error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
	case info.Mode()&fs.ModeSymlink != 0:
		kind = "link"
		content, err = os.Readlink(path)
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file", path)
	case isExecutable(info.Mode()):
		kind = "program"
		content, err = fileDigest(path)
	default:
		kind = "file"
		content, err = fileDigest(path)
	}
	return kind, content, err
}

func isExecutable(mode fs.FileMode) bool { return mode&0o100 != 0 }
