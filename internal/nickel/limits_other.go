//go:build !linux

package nickel

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// limitResources watches the process until ctx ends and kills it at the limits, since
// only Linux lets a parent set a running child's.
func limitResources(ctx context.Context, process *os.Process) {
	go func() {
		ticker := time.NewTicker(250 * time.Millisecond)
		defer ticker.Stop()
		for began := time.Now(); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			out, _ := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(process.Pid)).Output()
			kibibytes, _ := strconv.Atoi(strings.TrimSpace(string(out)))
			if kibibytes<<10 > maxMemory || time.Since(began) > maxCPUTime {
				_ = process.Kill()
			}
		}
	}()
}
