package templates_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/planrun/planrun/templates"
)

// renderSecret renders source with the secret s, and with url, which has it in the middle.
func renderSecret(t *testing.T, source, secret string) (*templates.Output, error) {
	t.Helper()
	return templates.New(fstest.MapFS{"t.j2": {Data: []byte(source)}}, ".").Render(t.Context(), "t.j2", map[string]any{
		"s":   templates.Sensitive{Text: secret, Secrets: []templates.Extent{{End: len(secret)}}},
		"url": templates.Sensitive{Text: "db://me:" + secret + "@host", Secrets: []templates.Extent{{Start: 8, End: 8 + len(secret)}}},
	})
}

func TestSecretBytesAreFollowedThroughFilters(t *testing.T) {
	for _, c := range []struct{ secret, expression, want string }{
		{"hunter2", `"public" | b64encode`, `cHVibGlj`},
		{"hunter2", `url | upper`, `DB://ME:#@HOST`},
		{"hunter2", `url.split("@") | last`, `host`},
		{"hunter2", `url | safe`, `db://me:#@host`},
		{"hunter2", `s[::-1] ~ " " ~ s[1] ~ " " ~ s * 2`, `# # #`},
		{"hunter2", `url | md5`, `#`},
		{"hunter2", `(url | urlsplit).hostname ~ " " ~ url | urlsplit("password")`, `host #`},
		{"it's \"é\"", `("a\n" ~ s ~ "\tb") | quote`, `"a\n#\tb"`},
		{"it's \"é\"", `url | shell_quote`, `'db://me:#@host'`},
		{"it's \"é\"", `url | urlencode`, `db%3A//me%3A#%40host`},
		{"it's \"é\"", `{"a": s, "b": 1} | urlencode`, `a=#&b=1`},
		{"it's \"é\"", `[url]`, `['db://me:#@host']`},
		{"it's \"é\"", `{"é": url, "n": 1} | tojson`, `{"n": 1, "\u00e9": "db://me:#@host"}`},
		{"it's: \"é\"", `{"a": url, "b": 1} | to_nice_yaml`, "a: 'db://me:#@host'\nb: 1\n"},
		{"one\ntwo", `("a\r\n" ~ s ~ " b\r\n") | indent(2)`, "a\n  #\n  # b\n"},
		{"hunter2", `{"a": url, "b": "x\nyé", "c": 1} | to_json | from_json | to_json`, `{"a": "db://me:#@host", "b": "x\ny\u00e9", "c": 1}`},
		{`{"user": "bob", "pin": 1234}`, `s | from_json | to_json`, `{"#": "#", "#": #}`},
		{"pin: 1234", `"%05d %s" | format((s | from_yaml).pin, 7)`, `0# 7`},
	} {
		out, err := renderSecret(t, "{{ "+c.expression+" }}", c.secret)
		if err != nil {
			t.Errorf("%s: %v", c.expression, err)
		} else if got, _ := out.Redacted("#"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.expression, got, c.want)
		}
	}
}

func TestErrorsWithholdASecretThatWasQuotedOrMarkedSafe(t *testing.T) {
	for _, source := range []string{
		`{{ throw("bad " ~ s | quote) }}`, `{{ missing | mandatory(s | safe) }}`, `{% include s | safe %}`,
	} {
		if _, err := renderSecret(t, source, "hunter2"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestSecretPartsOutsideTheirTextAreRefused(t *testing.T) {
	vars := map[string]any{"s": templates.Sensitive{Text: "a", Secrets: []templates.Extent{{End: 2}}}}
	_, err := templates.New(fstest.MapFS{"t.j2": {Data: []byte("{{ s | quote }}")}}, ".").Render(t.Context(), "t.j2", vars)
	if err == nil || !strings.Contains(err.Error(), "out of range") {
		t.Errorf("got %v", err)
	}
}
