package nickel_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestThePrimersExamplesGiveWhatItShows(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/nickel.md")
	if err != nil {
		t.Fatal(err)
	}
	evaluate := func(source string) (any, error) {
		var result struct{ Value any }
		err := export(t, "{ value = (\n"+strings.ReplaceAll(source, `\|`, "|")+"\n) }", &result)
		return result.Value, err
	}

	examples := regexp.MustCompile("(?s)```nickel\n(.*?)```\n\n```json\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	slips := regexp.MustCompile("(?m)^\\| `(.*)` \\| (.*) \\| `(.*)` \\|$").FindAllStringSubmatch(string(page), -1)
	if len(examples) != strings.Count(string(page), "```nickel") || len(slips) != strings.Count(string(page), "\n| `") || len(slips) == 0 {
		t.Fatalf("only %d examples and %d slips were understood", len(examples), len(slips))
	}
	for _, example := range examples {
		var want any
		decoder := json.NewDecoder(strings.NewReader(example[2]))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil {
			t.Fatal(err)
		}
		if got, err := evaluate(example[1]); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%s%v\n%s", example[1], err, cmp.Diff(want, got))
		}
	}
	for _, slip := range slips {
		if _, err := evaluate(slip[1]); err == nil || !strings.Contains(err.Error(), slip[2]) {
			t.Errorf("%s should fail with %q: %v", slip[1], slip[2], err)
		}
		if _, err := evaluate(slip[3]); err != nil {
			t.Errorf("%s: %v", slip[3], err)
		}
	}
}
