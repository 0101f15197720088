package nickel_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/secret"
)

// export evaluates source as a workspace's file is evaluated, with a contract around it.
func export(t *testing.T, source string, result any) error {
	t.Helper()
	program, err := nickel.Find("", &secret.Mask{})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "a.ncl")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	job := nickel.Job{Function: "fun sources _data => (std.array.first sources | { .. })", Sources: []nickel.Source{{Path: path}}}
	return program.Export(t.Context(), job, result)
}

func TestCommonSlipsGetAHint(t *testing.T) {
	const colon, comma, merge = "a field is set with `=`", "a comma may be missing", "`NAME | default = "
	for source, want := range map[string]string{
		"{\n  a: 3,\n}":                    colon,
		`{ b = 1, a: "x" }`:                colon,
		`{ "é": web }`:                     colon,
		"{\n  a: { b = 1 }\n}":             colon,
		"{ c = 1, a: { b = 1 } }":          colon,
		"{ c = {\n  a: { b = 1 } } }":      colon,
		"{ a.b: 1 }":                       colon,
		"{\n  a = 3 # c\n\n  b.c = 4\n}":   comma + " at the end of line 2",
		"{\r\n  a = {}\r\n  b = 4\r\n}":    comma + " at the end of line 2",
		"{\n a = 1\n b | default = 4\n}":   comma + " at the end of line 2",
		"{ a = 1 b = 2 }":                  comma,
		"{ a = 1; b = 2 }":                 comma,
		"{ a = [\n { b = 1 }\n { } ] }":    comma,
		"let db = 1 in { db = db }":        "`include db`",
		`let n = "a" in { n = "%{n}-b" }`:  "`include n`",
		"let db = {} in { db = db.a }":     "`include db`",
		"{ a = 1 } & { a = 2 }":            merge,
		"{ a = [1] } & { a = [2] }":        "join them with `@`",
		"{ a = b, b = a }":                 "",
		"{ a : Number = nobody }":          "",
		`{ a | Number = "b, c: d" }`:       "",
		"{ a = m%\"\n b: %{nobody}\n\"% }": "",
		"{\n  a = 1,\n  b = = 2\n}":        "",
	} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			err := export(t, source, new(any))
			if err == nil {
				t.Fatal("Nickel accepts it")
			}
			if _, hint, _ := strings.Cut(err.Error(), "\nhint: "); (hint == "") != (want == "") || !strings.Contains(hint, want) || strings.Contains(hint, "\n") {
				t.Errorf("want a hint with %q, got:\n%v", want, err)
			}
		})
	}
}
