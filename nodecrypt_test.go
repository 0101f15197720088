package planrun_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/sops/sopstest"
)

func TestWhatIsLoadedWithoutKeysCanOnlyBePreviewed(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [{ action = 'create-credentials }, on 'apply "config"], update = init`)
	p.write("secrets.yaml", "setting: marker-setting\n")
	sopstest.NewKey(t).Encrypt(t, filepath.Join(p.dir, "secrets.yaml")) // and the key is thrown away
	p.write("planrun.ncl", `{
		services.app = { taskserv = "app", values.credentials = {
			a.from_sops = { file = "secrets.yaml", key = "setting" }, b.from_command = ["touch", "ran"], c.from_env = "PLANRUN_NOT_SET",
		} },
		environments.prod.secrets.app = "secrets.yaml",
	}`)
	workspace, err := planrun.LoadWorkspace(t.Context(), planrun.LoadOptions{Dir: p.dir, Env: "prod", NoDecrypt: true})
	p.check(err)

	var said strings.Builder
	results, err := planrun.Up(t.Context(), p.cluster, workspace, planrun.Options{DryRun: true, Report: func(event engine.Event) { fmt.Fprintf(&said, "%+v\n", event) }})
	p.check(err)
	shown := fmt.Sprintf("%+v\n%s", results, &said)
	for _, want := range []string{"setting: (secret)", "need a key or a command: a, b", "not checked: the credential c"} {
		if !strings.Contains(shown, want) {
			t.Errorf("the preview lacks %q:\n%s", want, shown)
		}
	}
	if _, err := os.Stat(filepath.Join(p.dir, "ran")); err == nil {
		t.Error("the command ran")
	}

	service, err := workspace.Load(t.Context(), "app")
	p.check(err)
	_, upErr := planrun.Up(t.Context(), p.cluster, workspace, planrun.Options{})
	_, applyErr := planrun.Apply(t.Context(), p.cluster, service, "init", planrun.Options{NoPreflight: true})
	for _, err := range []error{upErr, applyErr} {
		if _, refused := errors.AsType[*planrun.InputError](err); !refused {
			t.Errorf("a run with placeholders ended with %v", err)
		}
	}
	p.wantExists(kube.ConfigMaps, "app", false)
}
