package taskserv_test

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/values"
)

func TestEachServiceOfABatchMasksOnlyItsOwnSecrets(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		taskserv.ValuesFile: {Data: []byte(`let ts = import "schemas/lib/taskserv.ncl" in
let common | ts.Secret = "marker-common" in
{ taskserv = { name = "app", namespace = "app", token | ts.Secret, plain | default = "", url | default = "db://%{common}" } }`)},
		taskserv.PlanFile: {Data: []byte(`{ manifest_plan.init = [] }`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	folder, err := taskserv.Locate(".", dir)
	if err != nil {
		t.Fatal(err)
	}
	const all = "marker-one marker-two marker-common"
	for name, c := range map[string]struct {
		given []map[string]any
		want  []string
	}{
		"separate secrets": {
			[]map[string]any{{"token": "marker-one", "url": ""}, {"token": "marker-two"}},
			[]string{"(secret) marker-two marker-common", "marker-one (secret) (secret)"},
		},
		"another's secret as a plain value": {
			[]map[string]any{{"token": "marker-one"}, {"token": "marker-two", "plain": "marker-one", "url": ""}},
			[]string{"(secret) marker-two (secret)", "marker-one (secret) marker-common"},
		},
		"a secret that Nickel evaluates once for both": {
			[]map[string]any{{"token": "marker-one"}, {"token": "marker-two"}},
			[]string{"(secret) marker-two (secret)", "marker-one (secret) (secret)"},
		},
	} {
		whole := &secret.Mask{}
		program, err := nickel.Find("", whole)
		if err != nil {
			t.Fatal(err)
		}
		var requests []taskserv.Request
		for _, given := range c.given {
			requests = append(requests, taskserv.Request{Folder: folder, Values: values.Set{}.With("test", given)})
		}
		loaded, err := taskserv.Loader{Nickel: program, Mask: whole}.LoadAll(t.Context(), requests)
		if err != nil {
			t.Fatal(err)
		}
		for i, service := range loaded {
			if got := service.Mask.Text(all); got != c.want[i] {
				t.Errorf("%s: service %d shows %q, want %q", name, i, got, c.want[i])
			}
		}
		loaded[0].Mask.Add("marker-later")
		if got := whole.Text(all + " marker-later"); got != "(secret) (secret) (secret) (secret)" {
			t.Errorf("%s: the loader's mask shows %q", name, got)
		}
	}
}
