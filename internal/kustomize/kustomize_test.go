package kustomize

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { os.Exit(sandboxtest.Main(m)) }

const overlay = `
-- base/kustomization.yml --
resources: [web.yaml]
configMapGenerator: [{name: settings, literals: [colour=red], envs: [settings.env]}]
-- base/settings.env --
size=large
-- base/web.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers: [{name: web, image: web, envFrom: [{configMapRef: {name: settings}}]}]
      volumes: [{name: login, secret: {secretName: login, defaultMode: 0400}}]
-- extra/kustomization.yaml --
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
secretGenerator: [{name: login, literals: [user=shop]}]
-- prod/kustomization.yaml --
namespace: shop
namePrefix: prod-
resources: [../base]
components: [../extra]
labels: [{pairs: {app: web}, includeSelectors: true}]
images: [{name: web, newTag: "1.10"}]
replicas: [{name: web, count: 3}]
patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/paused", "value": true}]'}]
`

func unpack(t *testing.T, archive string, save func(string) string) string {
	dir, files := t.TempDir(), txtar.Parse([]byte(archive))
	for i, file := range files.Files {
		files.Files[i].Data = []byte(save(string(file.Data)))
	}
	if err := txtar.Write(files, dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTheObjectsAreThoseOfKustomizeBuild(t *testing.T) {
	clean := unpack(t, overlay, strings.Clone)
	windows := unpack(t, overlay, func(text string) string { return "\ufeff" + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n") })
	out, err := exec.Command("kustomize", "build", filepath.Join(clean, "prod")).Output()
	if err != nil {
		t.Fatal(err)
	}
	want := map[kube.ID]any{}
	for document := range strings.SplitSeq(string(out), "\n---\n") {
		object := &kube.Object{}
		if err := yaml.Unmarshal([]byte(document), &object.Object); err != nil {
			t.Fatal(err)
		}
		want[kube.IDOf(object)] = object.Object
	}
	for _, dir := range []string{clean, windows} {
		documents, err := Build(filepath.Join(dir, "prod"), dir, "prod")
		got := map[kube.ID]any{}
		for _, document := range documents {
			got[kube.IDOf(&kube.Object{Object: document.Content})] = document.Content
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" || len(got) != 3 {
			t.Errorf("%v (-kustomize +planrun):\n%s", err, diff)
		}
	}
}

func TestNothingThatCannotBePinnedIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		t.Errorf("the build asked for %s", request.URL)
		http.NotFound(w, request)
	}))
	defer server.Close()
	for _, base := range []string{
		`resources: [URL/resource.yaml]`,
		`bases: ["URL/org/base.git//deploy?ref=v1"]`,
		`components: ["git::URL/org/component"]`,
		`patches: [{path: URL/patch.yaml}]`,
		`configMapGenerator: [{name: a, files: [key=URL/file]}]`,
		"transformers: [patcher.yaml]\n-- base/patcher.yaml --\n{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: URL/from-file.yaml}",
		"generators:\n- |\n  apiVersion: builtin\n  kind: ConfigMapGenerator\n  metadata: {name: a}\n  files: [key=URL/inline]",
	} {
		dir := unpack(t, "-- kustomization.yaml --\nresources: [base]\n-- base/kustomization.yaml --\n"+strings.ReplaceAll(base, "URL", server.URL), strings.Clone)
		if _, err := Build(dir, "", "app"); err == nil || !strings.Contains(err.Error(), "cannot be pinned") {
			t.Errorf("%s gave %v", base, err)
		}
	}
}

func TestARemoteKustomizationReadsOnlyItsRepository(t *testing.T) {
	dir := filepath.Join(unpack(t, overlay, strings.Clone), "prod")
	if _, err := Build(dir, dir, "prod"); err == nil || !strings.Contains(err.Error(), "outside its repository") {
		t.Errorf("got %v", err)
	}
}
