package helmrelease

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestWhatMayBeASecretIsWithheldAndWhatNamesOneIsNot(t *testing.T) {
	stored := storedRelease{
		Manifest: "---\nkind: Secret\ndata: {a: aGlkZGVuLTE=, b: aGlkZGVuLTI=}\n---\nkind: ConfigMap\ndata: {a: shown-in-config}",
		Hooks:    []struct{ Manifest string }{{"kind: List\nitems: [{kind: Secret, stringData: {a: 'web=hidden-3'}}]"}},
	}
	if err := yaml.Unmarshal([]byte(`
held: [hidden-1, aGlkZGVuLTI=, hidden-3, shown-in-config, web]
auth: {adminPassword: 4711, apiKey: hidden, existingSecret: shown, secretName: shown, usePassword: true, token: ""}
secrets: {db: hidden}
tls: {key: hidden}
env: [{name: DB_PASSWORD, value: hidden}, {name: MODE, value: shown}]
args: [--token=hidden, --verbose]
url: postgres://app:hidden@db/app
tolerations: [{key: shown, operator: Exists}]
topologyKey: shown`), &stored.Config); err != nil {
		t.Fatal(err)
	}
	paths := withhold(stored.Config, stored.secretData())
	want := "args[0] auth.adminPassword auth.apiKey env[0].value held[0] held[1] held[2] secrets.db tls.key url"
	if diff := cmp.Diff(want, strings.ReplaceAll(strings.Join(paths, " "), "values.", "")); diff != "" {
		t.Error(diff)
	}
	release := &Release{Name: "shop", Values: stored.Config}
	encoded, err := json.Marshal(release)
	if printed := release.Nickel() + string(encoded); err != nil || strings.Contains(printed, "hidden") || strings.Contains(printed, "4711") {
		t.Errorf("%v:\n%s", err, printed)
	}
}
