package actions_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/ssh"
	"github.com/planrun/planrun/internal/ssh/sshtest"
)

// An sshHost is a real sshd that steps run on.
type sshHost struct {
	*sshtest.Server
	t      *testing.T
	mask   *secret.Mask
	pool   *ssh.Pool
	events []engine.Event
	onWait func()
}

type hostParams = map[string]any

func newSSHHost(t *testing.T) *sshHost {
	t.Parallel()
	client := sshtest.NewClient(t)
	h := &sshHost{Server: client.Host(), t: t, mask: &secret.Mask{}}
	h.pool = ssh.NewPool(ssh.Options{ConfigFile: client.ConfigFile, Mask: h.mask})
	t.Cleanup(h.pool.Close)
	return h
}

func (h *sshHost) step(action string, params hostParams) engine.Step {
	params["host"] = h.Destination()
	return engine.Step{Action: action, Params: params}
}

func (h *sshHost) run(steps ...engine.Step) error {
	h.events = nil
	engine.NumberSteps(steps)
	runner := engine.Runner{Actions: actions.Builtin(), Timeout: time.Minute, Target: h.pool, Report: func(event engine.Event) {
		if h.events = append(h.events, event); event.Type == engine.EventWaiting && h.onWait != nil {
			h.onWait()
		}
	}}
	return runner.Run(h.t.Context(), &engine.Plan{Dir: h.Dir, Steps: steps})
}

// does runs a step, and wants it to report that verb.
func (h *sshHost) does(want engine.Verb, step engine.Step) {
	h.t.Helper()
	err := h.run(step)
	if err != nil || !slices.ContainsFunc(h.events, func(event engine.Event) bool { return event.Change == want }) {
		h.t.Fatalf("got error %v and events %+v, want %s", err, h.events, want)
	}
}

func (h *sshHost) fails(step engine.Step, parts ...string) {
	h.t.Helper()
	err := h.run(step)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			h.t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func (h *sshHost) stat(name string) os.FileInfo {
	h.t.Helper()
	info, err := os.Stat(filepath.Join(h.Dir, name))
	if err != nil {
		h.t.Fatal(err)
	}
	return info
}

func TestUploadWritesOnlyWhatChanged(t *testing.T) {
	h := newSSHHost(t)
	const name = "new folder/it's $(a) -file"
	upload := func(content, mode string) engine.Step {
		return h.step("upload", hostParams{"path": name, "content": content, "mode": mode})
	}
	h.does(engine.Created, upload("one", "0640"))
	first := h.stat(name)
	h.does(engine.Unchanged, upload("one", "640"))
	if !os.SameFile(first, h.stat(name)) || first.Mode() != 0o640 {
		t.Errorf("the file was written again, or has mode %s", first.Mode())
	}
	h.does(engine.Updated, upload("one", "0600"))
	h.does(engine.Updated, upload("", "0600"))
	keep := upload("three", "0644")
	keep.SkipIfExists = true
	h.does(engine.Kept, keep)
	if info := h.stat(name); info.Size() != 0 || info.Mode() != 0o600 {
		t.Errorf("the file has %d bytes and mode %s", info.Size(), info.Mode())
	}
}

func TestUploadTakesATemplateOrALocalFile(t *testing.T) {
	h := newSSHHost(t)
	template := h.step("upload", hostParams{"path": "rendered"})
	template.File = &engine.File{Name: "config", Text: "port = 80\n"}
	h.does(engine.Created, template)
	binary := strings.Repeat("\x00\xff\r\n", 1<<20)
	h.Write("local.bin", binary)
	h.does(engine.Created, h.step("upload", hostParams{"path": "remote.bin", "source": "local.bin"}))
	if h.Read("rendered") != "port = 80\n" || h.Read("remote.bin") != binary {
		t.Error("a file arrived changed")
	}
}

func TestAnUploadThatIsCutShortLeavesTheOldFile(t *testing.T) {
	h := newSSHHost(t)
	h.Write("etc/config", "old")
	h.Program("cat", "exec head -c 2")
	h.fails(h.step("upload", hostParams{"path": "etc/config", "content": "all new"}), "cut short")
	if entries, _ := os.ReadDir(filepath.Join(h.Dir, "etc")); len(entries) != 1 || h.Read("etc/config") != "old" {
		t.Errorf("the folder has %v, and the file %q", entries, h.Read("etc/config"))
	}
}

func TestAGuardMakesAScriptRunOnce(t *testing.T) {
	h := newSSHHost(t)
	step := h.step("script", hostParams{"run": `echo "$WORD" >>log`, "unless": `grep -q "$WORD" log`, "env": hostParams{"WORD": "once"}})
	if err := h.run(step, step); err != nil || h.Read("log") != "once\n" {
		t.Errorf("got error %v and log %q", err, h.Read("log"))
	}
	if last := h.events[len(h.events)-1]; last.Status != engine.Skipped {
		t.Errorf("the second step ended with %+v", last)
	}
}

func TestASecretOutputReachesAPrivateFileAndNoEvent(t *testing.T) {
	h := newSSHHost(t)
	h.Write("source", "fetched-token\n")
	script := h.step("script", hostParams{"run": "echo made-$((6 * 7))-token", "secret": true})
	fetch := h.step("fetch", hostParams{"path": "source", "secret": true, "to": "saved/copy"})
	script.ID, fetch.ID = "made", "fetched"
	err := h.run(script, fetch,
		h.step("upload", hostParams{"path": "a", "mode": "0600", "content": engine.OutputRef{Step: "made", Key: "stdout"}}),
		h.step("upload", hostParams{"path": "b", "mode": "0600", "content": engine.OutputRef{Step: "fetched", Key: "content"}}))
	if got := h.Read("a") + h.Read("b") + h.Read("saved/copy"); err != nil || got != "made-42-tokenfetched-token\nfetched-token\n" {
		t.Fatalf("got error %v and files %q", err, got)
	}
	if mode := h.stat("saved/copy").Mode(); mode != 0o600 {
		t.Errorf("the fetched file has mode %s", mode)
	}
	for _, event := range h.events {
		if strings.Contains(event.Message, "-token") {
			t.Errorf("an event shows a secret: %+v", event)
		}
	}
	if masked := h.mask.Text("made-42-token fetched-token"); strings.Contains(masked, "token") {
		t.Errorf("later output would show %q", masked)
	}
}

func TestAFailedScriptStopsAtItsFirstFault(t *testing.T) {
	h := newSSHHost(t)
	h.fails(h.step("script", hostParams{"run": "echo disk is full >&2\nfalse\ntouch after"}), "step 1 (script)", h.Destination(), "disk is full")
	if _, err := os.Stat(filepath.Join(h.Dir, "after")); err == nil {
		t.Error("the script went on")
	}
}

func TestWaitSSHWaitsForAHostToComeUp(t *testing.T) {
	h := newSSHHost(t)
	h.Stop()
	h.onWait = h.Resume
	if err := h.run(h.step("wait-ssh", hostParams{})); err != nil || h.Connections() != 1 {
		t.Errorf("got error %v after %d connections", err, h.Connections())
	}
}

// https://github.com/k0sproject/k0sctl/issues/445
func TestWaitSSHDoesNotRetryAWrongHostKey(t *testing.T) {
	h := newSSHHost(t)
	h.NewHostKeys()
	h.fails(h.step("wait-ssh", hostParams{"booting": true}), "is not the one in")
	if h.Connections() != 1 {
		t.Errorf("it tried %d times", h.Connections())
	}
}

// withSystemd puts in a systemctl that keeps one unit's state in files. The end-to-end tests use the real one.
func (h *sshHost) withSystemd() {
	h.Program("journalctl", "echo waiting to join")
	h.Program("systemctl", `case $1 in
		is-enabled) test -e enabled ;;
		is-active) if test -e active; then [ "$2" = --quiet ] || echo active; else [ "$2" = --quiet ] || echo inactive; exit 3; fi ;;
		enable) touch enabled ;;
		stop) rm active ;;
		restart) test ! -e hangs || exec sleep 60; test ! -e breaks && touch active && echo >>starts ;;
		esac`)
}

func TestAUnitRestartsWhenAWatchedFileHasChangedSinceItStarted(t *testing.T) {
	h := newSSHHost(t)
	h.withSystemd()
	unit := h.step("systemd", hostParams{"unit": "db", "enabled": true, "watch": []any{"conf.d", "absent"}})
	h.Write("conf.d/a", "1")
	h.does(engine.Updated, unit)
	h.does(engine.Unchanged, unit)

	// A restart that fails is still owed to the next run.
	h.Write("conf.d/a", "2")
	h.Write("breaks", "")
	h.fails(unit, "db", "waiting to join")
	if err := os.Remove(filepath.Join(h.Dir, "breaks")); err != nil {
		t.Fatal(err)
	}
	h.does(engine.Restarted, unit)
	h.does(engine.Unchanged, unit)
	if h.stat("enabled"); h.Read("starts") != "\n\n" {
		t.Errorf("it was started %d times, want 2", len(h.Read("starts")))
	}
	stop := h.step("systemd", hostParams{"unit": "db", "state": "stopped"})
	h.does(engine.Updated, stop)
	h.does(engine.Unchanged, stop)
}

func TestAUnitThatNeverStartsFailsAtTheDeadlineWithItsJournal(t *testing.T) {
	h := newSSHHost(t)
	h.withSystemd()
	h.Write("hangs", "")
	h.does(engine.Ran, h.step("script", hostParams{"run": "true"}))
	unit := h.step("systemd", hostParams{"unit": "k3s-agent"})
	unit.Timeout = time.Second
	h.fails(unit, "timed out after 1s", "waiting to join")
}

func TestBadHostAndNodeStepsAreRefusedOffline(t *testing.T) {
	for want, step := range map[string]engine.Step{
		"needs params.host":  {Action: "wait-ssh"},
		"is not a host":      {Action: "wait-ssh", Params: hostParams{"host": "a b"}},
		"must be octal":      {Action: "upload", Params: hostParams{"host": "a", "path": "p", "content": "", "mode": "999"}},
		"needs one of":       {Action: "upload", Params: hostParams{"host": "a", "path": "p", "content": "", "source": "s"}},
		"shell variable":     {Action: "script", Params: hostParams{"host": "a", "run": "true", "env": hostParams{"A;B": ""}}},
		"the name of a unit": {Action: "systemd", Params: hostParams{"host": "a", "unit": "--now"}},
		"needs params.node":  {Action: "drain"},
		"KEY[=VALUE]:EFFECT": {Action: "label-node", Params: hostParams{"node": "n", "taints": []any{"gpu"}}},
	} {
		if err := actions.Builtin().Check(&engine.Plan{Steps: []engine.Step{step}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
