// Package private writes files that only their owner may read.
package private

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Write replaces a file whole or not at all, even if the machine loses power.
// A file that is already right is left alone.
func Write(path string, content []byte) error {
	if info, err := os.Stat(path); err == nil && info.Mode() == 0o600 {
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
			return nil
		}
	}
	return Create(path, func(file *os.File) error {
		_, err := file.Write(content)
		return err
	})
}

// Create is [Write] for content that fill streams. If that fails, the path is left as it was.
func Create(path string, fill func(*os.File) error) error {
	// The rename would put a file in the place of a pipe or a device, such as /dev/null.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".planrun-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(fill(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
