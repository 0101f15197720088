package chart

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/internal/secret"
)

func TestMain(m *testing.M) { os.Exit(sandboxtest.Main(m)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

// unpack writes the files of a txtar archive to a new folder.
func unpack(t *testing.T, archive string) string {
	dir := t.TempDir()
	check(t, txtar.Write(txtar.Parse([]byte(archive)), dir))
	return dir
}

func shop(t *testing.T) string {
	archive, err := os.ReadFile("testdata/shop.txtar")
	check(t, err)
	return unpack(t, string(archive))
}

// withData makes a chart of one Secret, with this template for its stringData.
func withData(t *testing.T, data string) string {
	return unpack(t, "-- Chart.yaml --\n{apiVersion: v2, name: shop, version: 1.0.0}\n-- templates/secret.yaml --\n"+
		"apiVersion: v1\nkind: Secret\nmetadata: {name: shop}\nstringData:\n  "+strings.ReplaceAll(data, "\n", "\n  "))
}

func release(t *testing.T, path, values string) *Release {
	t.Helper()
	var given map[string]any
	check(t, json.Unmarshal([]byte(cmp.Or(values, "{}")), &given))
	chart, err := Load(path, "shop", given)
	check(t, err)
	return &Release{Chart: chart, Name: "web", Namespace: "shop", Instance: bundle.Instance{Namespace: "shop", Name: "web"}, Key: "chart", Mask: &secret.Mask{}}
}

func helm(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd, home := exec.Command("helm", args...), t.TempDir()
	cmd.Env = append(cmd.Environ(), "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home, "HELM_DATA_HOME="+home)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("helm %s: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// objectsIn reads Helm's output as Kubernetes' own clients do.
func objectsIn(t *testing.T, manifests string) map[string]any {
	objects := map[string]any{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err == io.EOF { //nolint:errorlint // it is not wrapped
			return objects
		} else if check(t, err); len(raw) == 0 || string(raw) == "null" {
			continue
		}
		object := &kube.Object{}
		check(t, object.UnmarshalJSON(raw))
		items, isList := object.Object["items"].([]any)
		if !isList {
			items = []any{object.Object}
		}
		for _, item := range items {
			objects[kube.IDOf(&kube.Object{Object: item.(map[string]any)}).String()] = item
		}
	}
}

func byName(documents []engine.Document) map[string]any {
	objects := map[string]any{}
	for _, document := range documents {
		objects[kube.IDOf(objectOf(document)).String()] = document.Content
	}
	return objects
}

func TestTheObjectsAreThoseOfHelmTemplate(t *testing.T) {
	folder, windows, packed := shop(t), shop(t), t.TempDir()
	helm(t, "", "package", folder, "-d", packed)
	for _, name := range []string{"Chart.yaml", "values.yaml", "templates/config.yaml", "templates/several.yml", "crds/things.yaml"} {
		text, err := os.ReadFile(filepath.Join(windows, name))
		check(t, err)
		check(t, os.WriteFile(filepath.Join(windows, name), []byte("\ufeff"+strings.ReplaceAll(strings.TrimSuffix(string(text), "\n"), "\n", "\r\n")), 0o600))
	}
	for name, c := range map[string]struct {
		path, values, version string
		objects               int
	}{
		"defaults":               {folder, `{}`, "", 9},
		"an archive":             {filepath.Join(packed, "shop-1.2.3.tgz"), `{}`, "", 9},
		"BOM and CRLF":           {windows, `{}`, "", 9},
		"a condition":            {folder, `{"db": {"enabled": false}}`, "", 8},
		"an alias and a global":  {folder, `{"tags": {"extras": true}, "cache": {"size": "aliased"}, "global": {"zone": "a"}}`, "", 10},
		"null deletes a default": {folder, `{"labels": {"tier": null}, "ratio": null, "db": {"engine": null}}`, "", 9},
		"numbers":                {folder, `{"replicas": 3, "large": 123456789012, "ratio": 1e-7}`, "", 9},
		"text stays text":        {folder, `{"labels": {"a": "on", "b": "007", "c": "x: #y\n---\n<é>"}}`, "", 9},
		"another Kubernetes":     {folder, `{}`, "v1.29.3", 9},
	} {
		t.Run(name, func(t *testing.T) {
			r := release(t, c.path, c.values)
			r.KubeVersion = c.version
			rendering, err := r.Render(t.Context(), nil)
			check(t, err)
			for flag, output := range map[string]*Output{"--is-upgrade=false": rendering.Install, "--is-upgrade": rendering.Upgrade} {
				text := helm(t, c.values, "template", "web", c.path, "-n", "shop", "-f", "-", "--include-crds", "--kube-version", cmp.Or(c.version, DefaultKubeVersion), flag)
				if output == rendering.Upgrade {
					text = strings.Replace(text, "revision 1", "revision 2", 1) // as in a real upgrade
				}
				want := objectsIn(t, text)
				if diff := gocmp.Diff(want, byName(output.All())); diff != "" || len(want) != c.objects {
					t.Errorf("%s: Helm has %d objects (-helm +planrun):\n%s", flag, len(want), diff)
				}
			}
			if notes := rendering.Install.Notes; notes != "Visit web." {
				t.Errorf("the notes are %q", notes)
			}
		})
	}
}

func TestOnlyAValueThatNoTemplateKnowsGetsAWarning(t *testing.T) {
	got := release(t, shop(t), `{"replicsa": 2, "optional": false, "cache": {}, "global": {}, "labels": {"new": "key"}}`).Chart.Warnings
	if len(got) != 1 || !strings.Contains(got[0], `no value "replicsa"`) || !strings.Contains(got[0], `"replicas"`) {
		t.Errorf("the warnings are %q", got)
	}
}

func TestAChartThatCannotBeUsedSaysWhy(t *testing.T) {
	dir := shop(t)
	_, err := release(t, dir, `{"replicas": 0}`).Render(t.Context(), nil)
	wantError(t, err, "/replicas")

	for version, want := range map[string]string{"v1.24.0": "it needs Kubernetes >=1.25.0-0", "new": "the Kubernetes version"} {
		r := release(t, dir, "")
		r.KubeVersion = version
		_, err = r.Render(t.Context(), nil)
		wantError(t, err, want)
	}

	_, err = Load(filepath.Join(dir, "charts/common"), "common", nil)
	wantError(t, err, "library chart")
	check(t, os.RemoveAll(filepath.Join(dir, "charts/db")))
	_, err = Load(dir, "shop", nil)
	wantError(t, err, "lacks its dependency db")
}

func TestAFaultOrAnExcessInATemplateIsAnError(t *testing.T) {
	for template, want := range map[string]string{
		`a: {{ required "give a name" .Values.name }}`:   "secret.yaml:5",
		`a: {{ randAlpha "x" }}`:                         "secret.yaml:5",
		`a: {{ randAlpha 3 4 }}`:                         "wrong number of args for randAlpha:",
		`a: {{ if }}`:                                    "secret.yaml:5",
		`a: [`:                                           "shop/templates/secret.yaml",
		`a: {{ env "HOME" }}`:                            `function "env" not defined`,
		`a: {{ until 2000000000 }}`:                      "limit of 1000000 items",
		`a: {{ untilStep 0 2000000000 2 }}`:              "limit of 1000000 items",
		`a: {{ seq 2000000000 }}`:                        "limit of 1000000 items",
		`a: {{ repeat 2000000000 "ab" }}`:                "limit of 1000000 items",
		`a: {{ randAlpha 2000000000 }}`:                  "limit of 1000000 items",
		`a: {{ range until 3000 }}{{ uuidv4 }}{{ end }}`: "limit of 2000 values",
		`a: {{ define "x" }}{{ include "x" . }}{{ end }}{{ include "x" . }}`: "nested reference",
	} {
		_, err := release(t, withData(t, template), "").Render(t.Context(), nil)
		wantError(t, err, want)
		if err != nil && (len(err.Error()) > 2000 || strings.Contains(err.Error(), "planrun")) {
			t.Errorf("the error of %s is not for people: %.300s", template, err)
		}
	}
}

func TestAChartThatNeverEndsIsGivenUp(t *testing.T) {
	const forever = `{{ range until 100000 }}{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}{{ end }}`
	for _, template := range []string{forever, `{{ if .Release.IsUpgrade }}` + forever + `{{ end }}`} {
		r := release(t, withData(t, template), "")
		r.Chart.maxTime = 300 * time.Millisecond
		_, err := r.Render(t.Context(), nil)
		wantError(t, err, "did not end within the limit of 300ms")
	}

	r := release(t, withData(t, `{{ range until 100000 }}{{ repeat 100000 "x" }}{{ range until 10000 }}{{ end }}{{ end }}`), "")
	r.Chart.maxMemory = 8 << 20
	_, err := r.Render(t.Context(), nil)
	wantError(t, err, "more than the limit of 8 MiB of memory")
}
