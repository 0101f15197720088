package acceptance

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/engine"
)

// onTerminal starts a command with a terminal for both of its streams.
func (p *project) onTerminal(command string) *run {
	p.t.Helper()
	screen, terminal, err := pty.Open()
	p.check(err)
	defer terminal.Close()
	p.t.Cleanup(func() { screen.Close() })
	p.check(pty.Setsize(screen, &pty.Winsize{Rows: 24, Cols: 80}))

	r := p.prepare(command)
	r.cmd.Stdout, r.cmd.Stderr = terminal, terminal
	r.drain = func() { _, _ = io.Copy(&r.output, screen) } // a closed terminal reads as an error
	return r.launch()
}

func TestEventsTellTheRunInOrder(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [keep "namespace", apply "extra" & { post = [wait] }, apply "config" & { delay = 0.1, pre = [keep "token"] }], restart = []`)
	var got []string
	for _, event := range p.must("init app -o json").events() {
		if event.Time.IsZero() || event.Namespace != p.namespace || event.Name != "app" || event.Operation != "init" {
			t.Errorf("an event lacks its time or its run: %+v", event)
		}
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(event.Type, " ", event.Step, " ", event.Object, " ", event.Change, " ", event.Status)), " "))
	}
	want := strings.Split(p.expand(`run-started
step-started 1
object 1 Namespace/$NS created
step-finished 1 done
step-finished 2 skipped
step-started 3.pre.1
object 3.pre.1 Secret/$NS/token created
step-finished 3.pre.1 done
step-started 3
object 3 ConfigMap/$NS/app created
waiting 3
step-finished 3 done
run-finished done`), "\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the events (-want +got):\n%s", diff)
	}

	p.must("restart app").says("the operation has no steps")
	if events := p.start("init app -o json --set typo=1").exits(2).events(); len(events) != 1 || events[0].Type != engine.EventError {
		t.Errorf("bad input gave the events %+v", events)
	}
}

func TestAPipeGetsPlainLinesAndStandardOutputOnlyTheResult(t *testing.T) {
	p := newProject(t)
	r := p.must("init app").says("✓ 1 apply config").omits("\x1b", "\r")
	if !regexp.MustCompile(`^init \S+/app done in \S+: 2 created, revision 1\n$`).MatchString(r.stdout.String()) {
		r.fail("standard output is %q", r.stdout.String())
	}
}

func TestATerminalGetsALiveLineAndColourUnlessRefused(t *testing.T) {
	p := newProject(t)
	p.env = []string{"TERM=xterm", "NO_COLOR="}
	p.onTerminal("init app --set simulate=slow=3s").exits(0).says("\n    waiting for Deployment/$NS/app", "\x1b[1A", "\x1b[32m✓")
	p.onTerminal("diff update app").exits(3).says("\x1b[31m-")

	p.env = []string{"TERM=xterm", "NO_COLOR=1"}
	if r := p.onTerminal("update app").exits(0).says("✓ 3 wait-ready"); regexp.MustCompile("\x1b\\[[0-9;]*m").MatchString(r.output.String()) {
		r.fail("it used colour")
	}
}

func TestCtrlCStopsCleanlyAndSaysWhere(t *testing.T) {
	p := newProject(t)
	r := p.start("init app --set simulate=manual").says("waiting for Deployment")
	r.signal(os.Interrupt)
	r.exits(130).says("interrupted at step 3 (wait-ready)")
	p.absent("lease/planrun.app")
	p.must("history app").says("interrupted")
}
