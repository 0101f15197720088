package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A sample is what one job cost.
type sample struct {
	wall, cpu time.Duration
	storedKiB int
	requests  int
	peakKiB   int
}

// measure runs commands in turn, with a home of their own, and so with no
// settings or plugins of the user's.
func measure(ctx context.Context, dir, kubeconfig string, commands []command, audit bool) (s sample, err error) {
	for _, c := range commands {
		var out bytes.Buffer
		cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &out
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "KUBECONFIG=" + kubeconfig}

		began := time.Now()
		if err := cmd.Start(); err != nil {
			return s, err
		}
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		for audit && len(ended) == 0 {
			s.peakKiB = max(s.peakKiB, residentKiB(strconv.Itoa(cmd.Process.Pid)))
			time.Sleep(2 * time.Millisecond)
		}
		err := <-ended
		s.wall += time.Since(began)
		if err == nil && !strings.Contains(out.String(), c.prints) {
			err = fmt.Errorf("its output lacks %s", c.prints)
		}
		if err != nil {
			return s, fmt.Errorf("%s: %w\n%s", strings.Join(c.args, " "), err, out.Bytes()[max(out.Len()-2000, 0):])
		}
		s.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	return s, nil
}

// residentKiB adds up the memory of a process and its descendants, or is 0
// without /proc. The kernel's own peak will not do: it starts at the parent's.
func residentKiB(pid string) (total int) {
	if statm, err := os.ReadFile("/proc/" + pid + "/statm"); err == nil {
		var size, resident int
		_, _ = fmt.Sscan(string(statm), &size, &resident)
		total = resident * os.Getpagesize() >> 10
	}
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, thread := range threads {
		children, _ := os.ReadFile(thread) // it may have ended
		for child := range strings.FieldsSeq(string(children)) {
			// Until it has started its program, a child shares its parent's memory.
			if program(child) != program(pid) {
				total += residentKiB(child)
			}
		}
	}
	return total
}

func program(pid string) string {
	path, _ := os.Readlink("/proc/" + pid + "/exe")
	return path
}
