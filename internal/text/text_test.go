package text_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/text"
)

func TestEditorsSpellingsCleanToTheSameText(t *testing.T) {
	for name, saved := range map[string]string{
		"clean":           "é\nb\n",
		"byte order mark": "\ufeffé\nb\n",
		"CRLF":            "é\r\nb\r\n",
		"CR":              "é\rb\r",
		"UTF-16LE":        "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE":        "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	} {
		if got := string(text.Clean([]byte(saved))); got != "é\nb\n" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestBytesThatAreNotUTF8AreNotReplaced(t *testing.T) {
	for saved, want := range map[string]string{
		"":                 "",
		"\xff":             "\xff",
		"\x00\x80\xfe\xff": "\x00\x80\xfe\xff",
		"caf\xe9":          "caf\xe9",
		"\ufeffcaf\xe9":    "caf\xe9",
	} {
		if got := string(text.Clean([]byte(saved))); got != want {
			t.Errorf("%q: got %q, want %q", saved, got, want)
		}
	}
}

func TestOnlyRegularFilesOfBoundedSizeAreRead(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "huge"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(filepath.Join(dir, "huge"), text.MaxFileSize+1); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"pipe": " is not a regular file", "huge": " is larger than the limit of 32 MiB", "missing": ": no such file or directory",
	} {
		path := filepath.Join(dir, name)
		if _, err := text.ReadPath(path); err == nil || err.Error() != path+want {
			t.Errorf("got %v, want %s", err, path+want)
		}
	}
}

func TestLinesAreJoinedAcrossWrites(t *testing.T) {
	var got []string
	lines := text.NewLines(func(line string) { got = append(got, line) })
	for _, part := range strings.Split("on|e\r\n\ntw|o\nend", "|") {
		if _, err := lines.Write([]byte(part)); err != nil {
			t.Fatal(err)
		}
	}
	lines.Flush()
	if diff := cmp.Diff([]string{"one", "", "two", "end"}, got); diff != "" {
		t.Error(diff)
	}
}
