package text_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/text"
)

// patch applies a unified diff, and counts the lines that it adds and removes.
func patch(t *testing.T, before, diff string) (after string, changed int) {
	t.Helper()
	old := slices.Collect(strings.Lines(before))
	var out []string
	next := 0
	for _, line := range slices.Collect(strings.Lines(diff))[2:] {
		if line[0] == '@' {
			var start int
			if _, err := fmt.Sscanf(line, "@@ -%d", &start); err != nil {
				t.Fatal(err)
			}
			start = max(start-1, 0)
			out, next = append(out, old[next:start]...), start
			continue
		}
		if line[0] != '+' {
			if old[next] != line[1:] {
				t.Fatalf("line %d is %q, but the diff has %q", next+1, old[next], line)
			}
			next++
		}
		if line[0] != '-' {
			out = append(out, line[1:])
		}
		if line[0] != ' ' {
			changed++
		}
	}
	return strings.Join(append(out, old[next:]...), ""), changed
}

func TestDiffOfARepetitiveSchemaIsNoLongerThanTheEdit(t *testing.T) {
	for _, c := range []struct{ lines, edits int }{{0, 1}, {0, 200}, {5, 2}, {90, 20}, {300, 250}, {20_000, 500}} {
		random := rand.New(rand.NewPCG(uint64(c.lines), uint64(c.edits)))
		// As in a CRD, one block recurs, so that no line is unique.
		lines := make([]string, c.lines)
		for i := range lines {
			lines[i] = []string{fmt.Sprintf("  field%d:\n", i%700), "    type: string\n"}[i%2]
		}
		before := strings.Join(lines, "")
		for range c.edits {
			if at := random.IntN(len(lines) + 1); at < c.lines/2 && at < len(lines) && random.IntN(2) == 0 {
				lines = slices.Delete(lines, at, at+1)
			} else {
				lines = slices.Insert(lines, at, "    nullable: true\n")
			}
		}
		after := strings.Join(lines, "")
		for _, pair := range [][2]string{{before, after}, {after, before}} {
			got, changed := patch(t, pair[0], text.Diff("a", "b", pair[0], pair[1]))
			if got != pair[1] || changed > c.edits {
				t.Errorf("%+v: the diff changes %d lines; it gives the new text: %t", c, changed, got == pair[1])
			}
		}
	}
}

func TestDiffIsInUnifiedFormat(t *testing.T) {
	long := strings.Repeat("same\n", 200)
	for name, c := range map[string]struct{ before, after, want string }{
		"equal": {long, long, ""},
		"short": {"a\nb\n", "a\nc\n", "--- old\n+++ new\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n"},
		"long, without a last line end": {
			long + "b\n", long + "c",
			"--- old\n+++ new\n@@ -198,4 +198,4 @@\n same\n same\n same\n-b\n+c\n\\ No newline at end of file\n",
		},
	} {
		if got := text.Diff("old", "new", c.before, c.after); got != c.want {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}
