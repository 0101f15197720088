// Package process runs users' programs: as they saved them, and never for longer than planrun.
package process

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/planrun/planrun/internal/text"
)

// Check finds out, without running it, whether a file can be run. Its errors call the file name.
func Check(path, name string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return fmt.Errorf("%s is not an executable file; run chmod +x on it", name)
	}
	script, _ := readScript(path)
	if first, _, _ := strings.Cut(string(script), "\n"); len(strings.Fields(first[min(2, len(first)):])) > 0 {
		if _, err := exec.LookPath(strings.Fields(first[2:])[0]); err != nil {
			return fmt.Errorf("%s: its interpreter: %w", name, err)
		}
	}
	return nil
}

// Command prepares to run a file. A script whose first line the kernel would refuse, for
// a byte order mark or CRLF, is run from a clean copy in the folder scratch.
func Command(ctx context.Context, scratch, path string, args ...string) (*exec.Cmd, error) {
	if script, needsCopy := readScript(path); needsCopy {
		path = filepath.Join(scratch, filepath.Base(path))
		if err := os.WriteFile(path, script, 0o700); err != nil {
			return nil, err
		}
	}
	return exec.CommandContext(ctx, path, args...), nil
}

// readScript returns the file's clean text if it is a script, and whether its first line differs from that.
func readScript(path string) (script []byte, needsCopy bool) {
	content, _ := text.ReadPath(path) // what is too large to read is no script
	if script = text.Clean(content); !bytes.HasPrefix(script, []byte("#!")) {
		return nil, false
	}
	firstLine := script[:bytes.IndexByte(append(script, '\n'), '\n')+1]
	return script, !bytes.HasPrefix(append(content, '\n'), firstLine)
}
