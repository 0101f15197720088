package secret_test

import (
	"encoding/base64"
	"errors"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/secret"
)

func maskOf(values ...string) *secret.Mask {
	mask := &secret.Mask{}
	mask.Add(values...)
	return mask
}

func TestTextIsMasked(t *testing.T) {
	for name, c := range map[string]struct{ secret, text, want string }{
		"inside a word":         {"hunter2", "xhunter2x", "x(secret)x"},
		"short, alone":          {"ab", "ab ab,ab", "(secret) (secret),(secret)"},
		"short, in a word":      {"ab", "table pin_ab aab", "table pin_(secret) aab"},
		"short, after a miss":   {"aa", "aaa aa", "aaa (secret)"},
		"blank":                 {" \n", "a \n b", "a \n b"},
		"the placeholder":       {"secret", "(secret) secret", "(secret) (secret)"},
		"without its line end":  {"hunter2\n", "[hunter2]", "[(secret)]"},
		"short lines, indented": {"one\ntwo\n", "key: |\n    one\n    two", "key: |\n    (secret)"},
		"one line of many":      {"the first line\nthe second line", "  the second line", "  (secret)"},
		"in JSON":               {"a\"b<é\t", `"a\"b<é\t" "a\"b\u003cé\t" "a\"b<\u00e9\t"`, `"(secret)" "(secret)" "(secret)"`},
		"in Nickel":             {"pa%{ss}", `"pa\%{ss}"`, `"(secret)"`},
		"in single quotes":      {"it's me", `'it''s me' 'it'"'"'s me'`, `'(secret)' '(secret)'`},
		"in a URL":              {"a b/c&d", "a+b%2Fc%26d a%20b/c%26d", "(secret) (secret)"},
		"in base64":             {"hunter2", "aHVudGVyMg==", "(secret)"},
	} {
		if got := maskOf(c.secret).Text(c.text); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestBase64OfLongerTextIsMaskedAtAnyOffset(t *testing.T) {
	for _, user := range []string{"a:", "ab:", "abc:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(user + "correct-horse@db"))
		if got := maskOf("correct-horse").Text(encoded); !strings.Contains(got, secret.Placeholder) {
			t.Errorf("after %q it shows as %s", user, got)
		}
	}
}

func TestNoSecretSurvivesAndMaskingTwiceChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string {
		letters := make([]byte, 1+random.IntN(9))
		for i := range letters {
			letters[i] = "XYZ12"[random.IntN(5)]
		}
		return string(letters)
	}
	for range 2000 {
		words := []string{word(), word(), word()}
		mask := maskOf(words...)
		once := mask.Text(strings.Join(append(words, words...), " "))
		if want := strings.TrimSpace(strings.Repeat(secret.Placeholder+" ", 6)); once != want || mask.Text(once) != once {
			t.Fatalf("%q became %q", words, once)
		}
	}
}

func TestSecretObjectIsMaskedWithoutHidingItsName(t *testing.T) {
	object := func(password, user, copied string) map[string]any {
		return map[string]any{
			"apiVersion": "v1", "kind": "Secret",
			"metadata": map[string]any{
				"name": "postgres", "annotations": map[string]any{"kubectl.kubernetes.io/last-applied-configuration": copied},
			},
			"data": map[string]any{"password": password}, "stringData": map[string]any{"user": user},
		}
	}
	original, mask := object("aHVudGVyMg==", "postgres", "{}"), &secret.Mask{}
	mask.AddObject(original)
	if diff := cmp.Diff(object(secret.Placeholder, secret.Placeholder, secret.Placeholder), mask.Object(original)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(object("aHVudGVyMg==", "postgres", "{}"), original); diff != "" {
		t.Errorf("the original was changed:\n%s", diff)
	}
	if got, want := mask.Text("postgres://hunter2"), "postgres://(secret)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOrdinaryWordOfASecretShowsOnlyAsAName(t *testing.T) {
	type record = map[string]any
	pod := func(word, token, declared string) record {
		return record{
			"metadata": record{"name": "postgres-0", "labels": record{"app": "postgres", "a": token, "b": declared}},
			"data":     record{"name": word},
			"containers": []any{record{
				"image": "postgres:18", "args": []any{word}, "env": []any{record{"name": "PASSWORD", "value": word}},
			}},
		}
	}
	mask := maskOf("swordfish")
	mask.AddObject(record{"apiVersion": "v1", "kind": "Secret", "stringData": record{"a": "postgres", "b": "postgres42", "c": "swordfish"}})
	want := pod(secret.Placeholder, secret.Placeholder, secret.Placeholder)
	if diff := cmp.Diff(want, mask.Object(pod("postgres", "postgres42", "swordfish"))); diff != "" {
		t.Error(diff)
	}
}

func TestMaskedErrorKeepsItsCause(t *testing.T) {
	err := maskOf("exist").Error(fs.ErrNotExist)
	if !errors.Is(err, fs.ErrNotExist) || err.Error() != "file does not (secret)" {
		t.Errorf("got %v", err)
	}
}

func TestWithinFindsSecretsInAnySpelling(t *testing.T) {
	mask := maskOf("hunter2", "hunter22", "a\"b c", "pin", "-----BEGIN KEY-----\nold\n", "-----BEGIN KEY-----\nnew\n")
	for text, want := range map[string][]string{
		"nothing but spinning":                nil,
		"token: aHVudGVyMg==":                 {"hunter2"},
		`{"a":"a\"b c","b":pin}`:              {"a\"b c", "pin"},
		"?q=a%22b+c":                          {"a\"b c"},
		"Basic YTpodW50ZXIyQGRi":              {"hunter2"},
		`"|\n  -----BEGIN KEY-----\n  new\n"`: {"-----BEGIN KEY-----\nnew\n"},
		"xhunter22x":                          {"hunter2", "hunter22"},
	} {
		if diff := cmp.Diff(want, mask.Within(text)); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}
