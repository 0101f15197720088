package nickel

import (
	"context"
	"os"

	"golang.org/x/sys/unix"
)

// limitResources has the kernel stop the process at the limits. Errors are dropped:
// the process may have ended already, and the wall-clock limit holds regardless.
func limitResources(_ context.Context, process *os.Process) {
	for resource, limit := range map[int]uint64{
		unix.RLIMIT_DATA: maxMemory,
		unix.RLIMIT_CPU:  uint64(maxCPUTime.Seconds()),
		unix.RLIMIT_CORE: 0,
	} {
		_ = unix.Prlimit(process.Pid, resource, &unix.Rlimit{Cur: limit, Max: limit}, nil)
	}
}
