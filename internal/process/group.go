package process

import (
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

// keeperScript reads the ID of a process group, and ends that if planrun dies
// before it writes a second line. The next run would otherwise start a second copy beside it.
const keeperScript = `read -r group || exit; read -r _ && exit; kill -s TERM -- "-$group"; rm -rf "$1"; sleep 2; kill -s KILL -- "-$group"`

// Run runs a command so that neither it nor its children outlive its
// context, or planrun. If planrun is killed, the folder scratch goes too.
func Run(cmd *exec.Cmd, scratch string) error {
	keeper := exec.Command("/bin/sh", "-c", keeperScript, "planrun-keeper", scratch)
	keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	orders, err := keeper.StdinPipe()
	if err != nil {
		return err
	}
	if err := keeper.Start(); err != nil {
		return err
	}
	defer keeper.Wait() //nolint:errcheck // it has nothing to report
	defer orders.Close()

	cancelled := false
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = 2 * time.Second
	cmd.Cancel = func() error {
		cancelled = true
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	fmt.Fprintln(orders, cmd.Process.Pid)
	if err = cmd.Wait(); cancelled {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // whatever ignored the first signal
	}
	fmt.Fprintln(orders)
	return err
}
