//go:build compat

package compat

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
)

func TestReleasedGoldenFilesPassUnchanged(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.run(released.program, "new starter")
	cases, err := filepath.Glob(filepath.Join(p.dir, "taskservs/*/tests/*/init.golden"))
	check(t, err)

	passed := 0
	for line := range strings.Lines(p.run(current.program, "test -o json")) {
		var result struct{ Type, Status string }
		check(t, json.Unmarshal([]byte(line), &result))
		if result.Type == "test" && result.Status == "ok" {
			passed++
		}
	}
	if passed != len(cases) || passed == 0 {
		t.Errorf("%d cases passed, of the release's %d", passed, len(cases))
	}
}
