package planrun_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/kube"
)

// workspace declares web, which requires db, and mail.
func (p *project) workspace(dbValues string) *planrun.Workspace {
	p.t.Helper()
	p.write("planrun.ncl", `{ services = {
		web = { taskserv = "app", requires = ["db"], values.name = "web" },
		db = { taskserv = "app", values = { name = "db", `+dbValues+` } },
		mail = { taskserv = "app", values.name = "mail" },
	} }`)
	workspace, err := planrun.LoadWorkspace(p.t.Context(), planrun.LoadOptions{Dir: p.dir})
	p.check(err)
	return workspace
}

func outcomes(results []planrun.Result) string {
	var lines []string
	for _, result := range results {
		lines = append(lines, fmt.Sprint(result.Service, " ", result.Operation, " ", result.Status))
	}
	return strings.Join(lines, ", ")
}

func TestUpDoesOnlyWhatIsNeededAndDownUndoesIt(t *testing.T) {
	p := newProject(t)
	expect := func(want string) func([]planrun.Result, error) {
		return func(results []planrun.Result, err error) {
			t.Helper()
			if got := outcomes(results); got != want || err != nil {
				t.Fatalf("got %q and %v, want %q", got, err, want)
			}
		}
	}
	ctx, workspace := t.Context(), p.workspace("")
	expect("db init done, web init done")(planrun.Up(ctx, p.cluster, workspace, planrun.Options{}, "web"))
	p.wantExists(kube.ConfigMaps, "mail", false)
	expect("db up skipped, mail init done, web up skipped")(planrun.Up(ctx, p.cluster, workspace, planrun.Options{}))

	workspace = p.workspace(`setting = "two"`)
	for _, c := range []struct {
		dryRun  bool
		setting string
	}{{true, "one"}, {false, "two"}} {
		expect("db update done, mail up skipped, web up skipped")(planrun.Up(ctx, p.cluster, workspace, planrun.Options{DryRun: c.dryRun}))
		if got := kube.Field[string](p.get(kube.ConfigMaps, "db"), "data", "setting"); got != c.setting {
			t.Errorf("with DryRun %t the setting is %q, want %q", c.dryRun, got, c.setting)
		}
	}

	p.editConfig("web")
	statuses, err := planrun.WorkspaceStatus(ctx, p.cluster, workspace, planrun.Options{})
	if err != nil || len(statuses) != 3 || statuses[0].Differs() || statuses[1].Differs() || !statuses[2].Differs() {
		t.Errorf("got %+v and %v, want only web to differ", statuses, err)
	}

	expect("db delete done, mail delete done, web delete done")(planrun.Down(ctx, p.cluster, workspace, planrun.Options{}))
	p.wantExists(kube.ConfigMaps, "db", false)
}

func TestAFailedServiceStopsOnlyItsDependants(t *testing.T) {
	p := newProject(t)
	p.write("taskservs/app/actions/start", "#!/bin/sh\n! grep -q '\"name\":\"db\"'\n")
	p.plan(`init = [{ action = 'start }, on 'apply "config"]`)

	results, err := planrun.Up(t.Context(), p.cluster, p.workspace(""), planrun.Options{})
	failures := as[planrun.ServiceErrors](t, err)
	if got, want := outcomes(results), "db init failed, mail init done, web up skipped"; got != want || len(failures) != 1 || failures["db"] == nil {
		t.Errorf("got %q and %v, want %q and the failure of db", got, err, want)
	}
	p.wantExists(kube.ConfigMaps, "web", false)
}
