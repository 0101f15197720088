package sandbox

import "syscall"

// dieWithParent covers the case in which the watchdog is killed together with planrun.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
