//go:build !linux

package sandbox

import "syscall"

// dieWithParent has no equivalent outside Linux, where only the watchdog cleans up.
func dieWithParent(*syscall.SysProcAttr) {}
