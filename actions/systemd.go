package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/ssh"
)

// manageUnit prints what it did. The watched files' digest is stored only after
// a start succeeds, so a run that is killed before the restart cannot lose it.
const manageUnit = `verb=unchanged
if [ -n "$ENABLED" ] && [ "$ENABLED" != "$(systemctl is-enabled --quiet "$UNIT" 2>/dev/null && echo true || echo false)" ]; then
	if "$ENABLED"; then systemctl enable --quiet "$UNIT"; else systemctl disable --quiet "$UNIT"; fi
	verb=updated
fi
if [ "$STATE" = stopped ]; then
	case $(systemctl is-active "$UNIT" || true) in
	inactive | failed | unknown) ;;
	*) systemctl stop "$UNIT"; verb=updated ;;
	esac
	echo $verb
	exit
fi
stamps=` + ssh.StateDir + `/units
digest=$(printf '%s\n' "$WATCH" | while IFS= read -r path; do
	[ ! -e "$path" ] || find -L "$path" -type f -exec sha256sum {} + | sort
done | sha256sum)
if ! systemctl is-active --quiet "$UNIT"; then
	verb=updated
elif [ "$STATE" = restarted ] || { [ -n "$WATCH" ] && [ "$digest" != "$(cat "$stamps/$UNIT" 2>/dev/null)" ]; }; then
	verb=restarted
else
	echo $verb
	exit
fi
systemctl daemon-reload
systemctl restart "$UNIT"
systemctl is-active --quiet "$UNIT" || { echo "$UNIT did not stay up" >&2; exit 1; }
[ -z "$WATCH" ] || { mkdir -p "$stamps" && echo "$digest" >"$stamps/$UNIT"; }
echo $verb`

// journalTimeout bounds reading the journal, which happens after the step's own deadline.
const journalTimeout = 5 * time.Second

type systemdParams struct {
	onHost
	Unit    string   `json:"unit"`
	State   string   `json:"state"`
	Enabled *bool    `json:"enabled"`
	Watch   []string `json:"watch"`
}

func systemdAction() engine.Action {
	return hostAction[systemdParams]{check: checkSystemd, do: manage, describe: func(_ *engine.Step, params systemdParams) string { return params.Unit }}
}

func checkSystemd(_ *engine.Step, params systemdParams) error {
	if !regexp.MustCompile(`^\w[-\w:.@\\]*$`).MatchString(params.Unit) {
		return fmt.Errorf("params.unit must be the name of a unit, not %q", params.Unit)
	}
	if !slices.Contains([]string{"", "started", "stopped", "restarted"}, params.State) {
		return errors.New("params.state must be 'started, 'stopped or 'restarted")
	}
	return nil
}

func manage(ctx context.Context, host remote, call *engine.Call, params systemdParams) (engine.Result, error) {
	env := map[string]string{"UNIT": params.Unit, "STATE": cmp.Or(params.State, "started"), "WATCH": strings.Join(params.Watch, "\n"), "ENABLED": ""}
	if params.Enabled != nil {
		env["ENABLED"] = strconv.FormatBool(*params.Enabled)
	}
	verb, err := host.run(ctx, ssh.Command{Script: manageUnit, Env: env})
	if err == nil {
		return host.changed(call, params.Unit, engine.Verb(strings.TrimSpace(verb))), nil
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), journalTimeout)
		defer cancel()
		journal, _ := host.run(ctx, ssh.Command{Script: `journalctl --unit "$UNIT" --lines 20 --no-pager --output cat`, Env: env})
		if journal = strings.TrimSpace(journal); journal != "" {
			err = fmt.Errorf("%w\nits journal ends:\n  %s", err, strings.ReplaceAll(journal, "\n", "\n  "))
		}
	}
	return engine.Result{}, fmt.Errorf("%s: %w", params.Unit, err)
}
