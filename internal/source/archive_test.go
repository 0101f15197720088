package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// archiveOf writes only headers, so a size need not be true.
func archiveOf(t *testing.T, headers ...tar.Header) io.Reader {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, header := range headers {
		if err := archive.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
	}
	archive.Close()
	zipped.Close()
	return &packed
}

func TestAnArchiveThatEscapesOrIsTooLargeIsRefused(t *testing.T) {
	symlink := func(name, target string) tar.Header {
		return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
	}
	for name, c := range map[string]struct {
		headers []tar.Header
		refusal string
	}{
		"parent":          {[]tar.Header{{Name: "a/../../escaped"}}, "outside its folder"},
		"absolute":        {[]tar.Header{{Name: filepath.Join(t.TempDir(), "escaped")}}, "outside its folder"},
		"backslash":       {[]tar.Header{{Name: `a\..\..\escaped`}}, "outside its folder"},
		"link":            {[]tar.Header{symlink("a", "..")}, `link "a" leads outside`},
		"link in a ring":  {[]tar.Header{symlink("a", "b"), symlink("b", "a")}, "in a circle"},
		"file via a link": {[]tar.Header{symlink("a", ".."), {Name: "a/escaped"}}, `holds "a" twice`},
		"link via a link": {[]tar.Header{symlink("a", "."), symlink("a/b", "..")}, `holds "a" twice`},
		"hard link":       {[]tar.Header{{Typeflag: tar.TypeLink, Name: "a", Linkname: "../b"}}, "is not a file"},
		"pipe":            {[]tar.Header{{Typeflag: tar.TypeFifo, Name: "a"}}, "is not a file"},
		"large":           {[]tar.Header{{Name: "a", Size: maxUnpacked + 1}}, "limit of 100 MiB"},
		"cut short":       {[]tar.Header{{Name: "a", Size: 10}}, "unexpected EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			outer := t.TempDir()
			dir, err := os.MkdirTemp(outer, "")
			if err != nil {
				t.Fatal(err)
			}
			if err := unpack(archiveOf(t, c.headers...), dir); err == nil || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want %q", err, c.refusal)
			}
			if beside, _ := os.ReadDir(outer); len(beside) != 1 {
				t.Errorf("it wrote outside its folder: %v", beside)
			}
			if checkArchive(archiveOf(t, c.headers...)) == nil {
				t.Error("it passed as a chart")
			}
		})
	}
}

func TestTheFilesOfASourceAreCountedTogether(t *testing.T) {
	left := budget{limit: 2 << 20}
	if first, second := left.spend(1<<20), left.spend(1<<20+1); first != nil || second == nil {
		t.Errorf("by size: got %v, then %v", first, second)
	}
	left.files = maxFiles - 1
	if first, second := left.spend(0), left.spend(0); first != nil || second == nil {
		t.Errorf("by number: got %v, then %v", first, second)
	}
}
