package chart

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/kube"
)

// A stored cluster holds only an instance's generated values. test/acceptance has a real one.
type stored map[string][]byte

func (stored) Version(context.Context) (string, error)           { return DefaultKubeVersion, nil }
func (stored) APIs(context.Context) ([]string, error)            { return nil, nil }
func (stored) HelmRevision(context.Context, string) (int, error) { return 0, nil }
func (s stored) IsInstalled() bool                               { return len(s) > 0 }

func (s stored) Lookup(_ context.Context, query Query) (*kube.Object, error) {
	if query.Name != "planrun.web.generated" || len(s) == 0 {
		return nil, nil
	}
	return kube.With(kube.Secrets.Ref(query.Namespace, query.Name).New(), kube.EncodeData(s), "data"), nil
}

// dataOf renders a chart of [withData] afresh, and returns its data and what it wants kept.
func dataOf(t *testing.T, dir string, cluster Cluster) (map[string]any, stored) {
	t.Helper()
	rendering, err := release(t, dir, "").Render(t.Context(), cluster)
	check(t, err)
	return kube.Field[map[string]any](objectOf(rendering.Install.Objects[0]), "stringData"), rendering.Generated
}

const (
	certificate = `^-----BEGIN CERTIFICATE-----\n`
	ecdsaKey    = `(genPrivateKey "ecdsa")`
)

// calls has a call of each drawing function, and the form of its result.
var calls = map[string][2]string{
	"randAlphaNum":             {`randAlphaNum 20`, `^[a-zA-Z0-9]{20}$`},
	"randAlpha":                {`20 | randAlpha`, `^[a-zA-Z]{20}$`},
	"randAscii":                {`randAscii 20`, `^[ -~]{20}$`},
	"randNumeric":              {`tpl "{{ randNumeric 20 }}" .`, `^[0-9]{20}$`},
	"randBytes":                {`randBytes 20 | b64dec | len`, `^20$`},
	"randInt":                  {`randInt 100000 999999`, `^\d{6}$`},
	"uuidv4":                   {`uuidv4`, `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$`},
	"shuffle":                  {`shuffle "abcdefghijklmnop"`, `^[a-p]{16}$`},
	"now":                      {`(now).UnixNano`, `^\d{18,19}$`},
	"ago":                      {`ago 5`, `^[\dhm]+s$`},
	"bcrypt":                   {`bcrypt "word"`, `^\$2a\$10\$.{53}$`},
	"htpasswd":                 {`htpasswd "user" "word"`, `^user:\$2a\$10\$.{53}$`},
	"encryptAES":               {`encryptAES "key" "text"`, `^[\w+/]{43}=$`},
	"genPrivateKey":            {ecdsaKey, `^-----BEGIN [A-Z ]*PRIVATE KEY-----\n`},
	"genCA":                    {`(genCA "ca" 10).Cert`, certificate},
	"genCAWithKey":             {`(genCAWithKey "ca" 10 ` + ecdsaKey + `).Cert`, certificate},
	"genSelfSignedCert":        {`(genSelfSignedCert "a" nil (list "a") 10).Key`, `PRIVATE KEY`},
	"genSelfSignedCertWithKey": {`(genSelfSignedCertWithKey "a" nil nil 10 ` + ecdsaKey + `).Cert`, certificate},
	"genSignedCert":            {`(genSignedCert "a" (list "127.0.0.1") nil 10 (genCAWithKey "ca" 10 ` + ecdsaKey + `)).Cert`, certificate},
	"genSignedCertWithKey":     {`(genSignedCertWithKey "a" nil nil 10 (genCAWithKey "ca" 10 ` + ecdsaKey + `) ` + ecdsaKey + `).Cert`, certificate},
	"keys":                     {`keys (dict "a" 1 "c" 2 "b" 3 "e" 4 "d" 5)`, `^\[a b c d e\]$`},
	"values":                   {`values (dict "a" 1 "c" 2 "b" 3 "e" 4 "d" 5)`, `^\[1 3 2 5 4\]$`},
}

func TestEveryDrawIsStableOfflineAndReplayedOnACluster(t *testing.T) {
	var template string
	for _, function := range slices.Concat(drawing, []string{"keys", "values"}) {
		template += fmt.Sprintf("%s: {{ %s | toString | toJson }}\n", function, calls[function][0])
	}
	dir := withData(t, template)
	offline, _ := dataOf(t, dir, nil)
	drawn, kept := dataOf(t, dir, stored{})
	offlineAgain, _ := dataOf(t, dir, nil)
	replayed, _ := dataOf(t, dir, kept)
	if diff := cmp.Diff(offline, offlineAgain) + cmp.Diff(drawn, replayed); diff != "" {
		t.Errorf("a second render differs:\n%s", diff)
	}
	for function, call := range calls {
		for _, data := range []map[string]any{offline, drawn} {
			if !regexp.MustCompile(call[1]).MatchString(fmt.Sprint(data[function])) {
				t.Errorf("%s gave %q", function, data[function])
			}
		}
		if offline[function] == drawn[function] && !slices.Contains([]string{"randBytes", "keys", "values"}, function) {
			t.Errorf("%s gave a cluster its stand-in", function)
		}
	}
}

func TestEachCallDrawsItsOwnValueAndKeepsItWhenLinesMove(t *testing.T) {
	lines := []string{`{{ range list "a" "b" }}{{ . }}: {{ randAlpha 12 }}` + "\n{{ end }}", `c: {{ randAlpha 12 }}`, `d: {{ randAlpha 12 }}`}
	drawn, kept := dataOf(t, withData(t, strings.Join(lines, "\n")), stored{})
	if values := []string{drawn["a"].(string), drawn["b"].(string), drawn["c"].(string), drawn["d"].(string)}; len(slices.Compact(slices.Sorted(slices.Values(values)))) != 4 {
		t.Errorf("two calls share a value: %v", drawn)
	}
	slices.Reverse(lines)
	moved, _ := dataOf(t, withData(t, "{{ $new := randAlpha 12 }}\n"+strings.Join(lines, "\n")), kept)
	if diff := cmp.Diff(drawn, moved); diff != "" {
		t.Error(diff)
	}
}

func TestWhatAChartEncryptsItCanDecryptOffline(t *testing.T) {
	data, _ := dataOf(t, withData(t, `a: {{ encryptAES "key" "text" | decryptAES "key" }}`), nil)
	if data["a"] != "text" {
		t.Errorf("it came back as %q", data["a"])
	}
}

// The sample is the data of a generated Secret as version 1 wrote it. Never write it again.
func TestGeneratedValuesOfFormatVersion1AreRead(t *testing.T) {
	dir := withData(t, `password: {{ randAlphaNum 16 }}
first: {{ now | unixEpoch | quote }}
authority: {{ (genCAWithKey "ca" 36500 (genPrivateKey "ecdsa")).Cert | sha1sum | quote }}
revision: {{ .Release.Revision | quote }}
taken: rendered-by-chance`)
	encoded, err := os.ReadFile("testdata/generated-v1.json")
	check(t, err)
	var sample map[string]string
	check(t, json.Unmarshal(encoded, &sample))
	kept := stored{}
	for key, value := range sample {
		kept[key] = []byte(value)
	}

	got, toKeep := dataOf(t, dir, kept)
	want := map[string]any{"password": "sZDQQMfV5GIWas1B", "first": "1798523234", "authority": "6bd867c8f3521f37e5adf67eb4bbc79f2d26b78d", "revision": "3", "taken": "left-by-helm"}
	if diff := cmp.Diff(want, got) + cmp.Diff(slices.Sorted(maps.Keys(kept)), slices.Sorted(maps.Keys(toKeep))); diff != "" {
		t.Error(diff)
	}

	for memory, want := range map[string]string{`{"version": 2, "revision": "another type"}`: "has format version 2, and this planrun reads up to 1", `{`: "is damaged"} {
		kept["chart.release"] = []byte(memory)
		_, err = release(t, dir, "").Render(t.Context(), kept)
		wantError(t, err, want)
	}
}
