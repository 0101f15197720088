package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// lockFolder keeps other runs out of a folder. The system releases the lock of a run that is killed.
func lockFolder(ctx context.Context, dir string) (unlock func(), err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("another planrun has held it for a minute"))
	defer cancel()
	// A file system without locks gives another error. Each write is still a single rename there.
	for errors.Is(syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		select {
		case <-ctx.Done():
			folder.Close()
			return nil, fmt.Errorf("locking %s: %w", dir, context.Cause(ctx))
		case <-time.After(10 * time.Millisecond):
		}
	}
	return func() { folder.Close() }, nil
}
