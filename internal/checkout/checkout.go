// Package checkout finds the git commit that a run's files are of.
package checkout

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/planrun/planrun/internal/bundle"
)

// timeout keeps a huge repository from holding a rollout up.
const timeout = 5 * time.Second

// Of returns a function that asks git about a folder, the first time that it is called.
// Without git, a repository or a first commit, the checkout is empty.
func Of(ctx context.Context, dir string) func() bundle.Checkout {
	return sync.OnceValue(func() (found bundle.Checkout) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		git := exec.CommandContext(ctx, "git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=normal")
		git.Dir, git.WaitDelay = dir, time.Second
		status, err := git.Output()
		if err != nil || strings.Contains(string(status), "# branch.oid (initial)") {
			return found
		}
		for line := range strings.Lines(string(status)) {
			if commit, isHead := strings.CutPrefix(line, "# branch.oid "); isHead {
				found.Commit = strings.TrimSpace(commit)
			}
			found.Dirty = found.Dirty || line[0] != '#'
		}
		return found
	})
}
