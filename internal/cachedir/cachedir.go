// Package cachedir finds planrun's folder among the user's caches. The Makefile and tools/install find the same one.
package cachedir

import (
	"fmt"
	"os"
	"path/filepath"
)

// Path returns the absolute path of a file or folder in the cache. It creates nothing.
func Path(names ...string) (string, error) {
	name := filepath.Join(names...)
	if dir := os.Getenv("PLANRUN_CACHE"); dir != "" {
		return filepath.Abs(filepath.Join(dir, name))
	}
	if caches := os.Getenv("XDG_CACHE_HOME"); caches != "" {
		return filepath.Abs(filepath.Join(caches, "planrun", name))
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for the cache: set PLANRUN_CACHE (%w)", err)
	}
	return filepath.Join(home, ".cache", "planrun", name), nil
}
