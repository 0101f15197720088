package sops_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/internal/sops"
	"github.com/planrun/planrun/internal/sops/sopstest"
)

func TestMain(m *testing.M) { os.Exit(sandboxtest.Main(m)) }

func TestPlaceholdersHaveTheShapeOfTheValues(t *testing.T) {
	key := sopstest.NewKey(t)
	t.Setenv("SOPS_AGE_KEY", key.Secret())
	for name, c := range map[string]struct{ content, plain, placeholders string }{
		"a.yml": {
			"# note\ndb:\n  password: twelve-chars\n  port: 5432\nflags:\n  # note\n  - true\n  - false\nnone: null\nuser_unencrypted: me\n",
			`{"db":{"password":"twelve-chars","port":5432},"flags":[true,false],"none":null,"user_unencrypted":"me"}`,
			`^{"db":{"password":"x\w{11}","port":1\d{3}},"flags":\[true,false\],"none":null,"user_unencrypted":"me"}$`,
		},
		"a.json": {`{"empty": "", "pin": 12, "short": "a"}`, `{"empty":"","pin":12,"short":"a"}`, `^{"empty":"","pin":1\d,"short":"x\w{7}"}$`},
		"a.env":  {"# note\nTOKEN=a=b\n", `{"TOKEN":"a=b"}`, `^{"TOKEN":"x\w{7}"}$`},
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		key.Encrypt(t, path)
		file, err := sops.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		record, err := file.Decrypt(t.Context())
		if got, _ := json.Marshal(record); err != nil || string(got) != c.plain {
			t.Errorf("%s decrypts to %s, %v", name, got, err)
		}
		if got, _ := json.Marshal(file.Placeholders()); !regexp.MustCompile(c.placeholders).Match(got) {
			t.Errorf("%s has the placeholders %s", name, got)
		}
	}
}
