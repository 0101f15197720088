package backup_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/cluster/backup"
)

// sample is what users have stored. It must never be regenerated.
const sample = "testdata/format-1.tar.gz"

var (
	header = backup.Header{
		Format: 1, Cluster: "home", Distribution: "kubeadm", Version: "v1.34.3", Created: time.Date(2026, 12, 1, 3, 0, 0, 0, time.UTC),
		Authority: strings.Repeat("5a", 32), Serial: 4,
		Machines: []backup.Machine{
			{Name: "home-control-plane-1", Pool: "control-plane", Host: "a"},
			{Name: "home-web-4", Pool: "web", Host: "b", Protected: []string{"wireguard/wireguard-data"}},
		},
	}
	files = map[string]string{"etcd.db": "not a real database\n", "pki/ca.key": "not a real key\n"}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return content
}

func save(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup")
	check(t, os.WriteFile(path, content, 0o644))
	return path
}

// source archives the files with the real tar, as a host does.
func source(t *testing.T) func(io.Writer) error {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "pki"), 0o700))
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return func(out io.Writer) error {
		cmd := exec.Command("tar", "-C", dir, "-chf", "-", ".")
		cmd.Stdout = out
		return cmd.Run()
	}
}

func wantContent(t *testing.T, path string) {
	t.Helper()
	file, err := backup.Open(path)
	check(t, err)
	defer file.Close()
	var extracted bytes.Buffer
	check(t, file.Extract(&extracted))
	got, archive := map[string]string{}, tar.NewReader(&extracted)
	for entry, err := archive.Next(); err == nil; entry, err = archive.Next() {
		content, _ := io.ReadAll(archive)
		got[entry.Name] = string(content)
	}
	if diff := cmp.Diff(header, file.Header) + cmp.Diff(files, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// newKey also makes it the user's.
func newKey(t *testing.T) []age.Recipient {
	key, err := age.GenerateX25519Identity()
	check(t, err)
	t.Setenv("PLANRUN_AGE_KEY", key.String())
	return []age.Recipient{key.Recipient()}
}

func TestABackupOfFormatOneOpens(t *testing.T) { wantContent(t, sample) }

func TestABackupIsPrivateAndOrdinaryToolsCheckIt(t *testing.T) {
	path := save(t, read(t, sample))
	check(t, backup.Write(path, header, nil, source(t)))
	wantContent(t, path)
	cmd := exec.Command("sh", "-ec", "tar -xzf backup; sha256sum --check SHA256SUMS")
	cmd.Dir = filepath.Dir(path)
	out, err := cmd.CombinedOutput()
	if info, _ := os.Stat(path); err != nil || strings.Count(string(out), "OK") != 3 || info.Mode() != 0o600 {
		t.Errorf("its mode is %s, and the check says %v:\n%s", info.Mode(), err, out)
	}
}

func TestAnEncryptedBackupIsWrittenWithoutItsKeyAndOpensOnlyWithIt(t *testing.T) {
	path, recipients := save(t, nil), newKey(t)
	key := os.Getenv("PLANRUN_AGE_KEY")
	t.Setenv("PLANRUN_AGE_KEY", "")
	t.Setenv("PLANRUN_AGE_KEY_FILE", "")
	check(t, backup.Write(path, header, recipients, source(t)))
	_, err := backup.Open(path)
	wantError(t, err, "is encrypted: set PLANRUN_AGE_KEY_FILE")
	newKey(t)
	_, err = backup.Open(path)
	wantError(t, err, "not encrypted to any of the age keys")
	t.Setenv("PLANRUN_AGE_KEY", key)
	wantContent(t, path)
}

func TestACutOrAChangedByteIsNoticedAnywhere(t *testing.T) {
	// Some bytes of gzip's own header, and the last bits of its data, mean nothing.
	for _, recipients := range [][]age.Recipient{nil, newKey(t)} {
		path := save(t, nil)
		check(t, backup.Write(path, header, recipients, source(t)))
		whole := read(t, path)
		for at := len(whole) - 1; at >= 0; at -= 7 {
			changed := bytes.Clone(whole)
			changed[at] ^= 1
			for cut, content := range map[bool][]byte{true: whole[:at], false: changed} {
				check(t, os.WriteFile(path, content, 0o600))
				file, err := backup.Open(path)
				if err != nil {
					continue
				}
				if file.Close(); cut || recipients != nil {
					t.Fatalf("damage at byte %d of %d was not noticed", at, len(whole))
				}
				wantContent(t, path)
			}
		}
	}
}

func TestAnArchiveThatIsNotAsItWasWrittenIsRefused(t *testing.T) {
	for want, edit := range map[string][2]string{
		"has format 2, and this planrun knows 1": {`"format": 1`, `"format": 2`},
		"do not match its SHA256SUMS":            {"a real key", "a fake key"},
		"is not a regular file with a plain":     {"files/etcd.db", "files/../etcd"},
		"does not start with backup.json":        {"backup.json", "other.json"},
		"ends before its SHA256SUMS":             {"SHA256SUMS", "files/sums"},
	} {
		plain, err := gzip.NewReader(bytes.NewReader(read(t, sample)))
		check(t, err)
		var edited bytes.Buffer
		compressed := gzip.NewWriter(&edited)
		in, out := tar.NewReader(plain), tar.NewWriter(compressed)
		for entry, err := in.Next(); err == nil; entry, err = in.Next() {
			content, _ := io.ReadAll(in)
			if entry.Name == edit[0] {
				entry.Name = edit[1]
			} else if entry.Name != "SHA256SUMS" {
				content = bytes.Replace(content, []byte(edit[0]), []byte(edit[1]), 1)
			}
			check(t, out.WriteHeader(entry))
			_, _ = out.Write(content)
		}
		check(t, errors.Join(out.Close(), compressed.Close()))
		_, err = backup.Open(save(t, edited.Bytes()))
		wantError(t, err, want)
	}
}

func TestAFailedBackupLeavesTheOldFile(t *testing.T) {
	old := read(t, sample)
	for want, test := range map[string]struct {
		existing []byte
		source   func(io.Writer) error
	}{
		"connection lost": {old, func(out io.Writer) error { return errors.Join(source(t)(out), errors.New("connection lost")) }},
		"unexpected EOF": {old, func(out io.Writer) error {
			return tar.NewWriter(out).WriteHeader(&tar.Header{Name: "etcd.db", Size: 100})
		}},
		"saved no file":               {old, func(io.Writer) error { return nil }},
		"exists, and is not a backup": {[]byte(`{ name = "home" }`), source(t)},
	} {
		path := save(t, test.existing)
		wantError(t, backup.Write(path, header, nil, test.source), want)
		if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 || !bytes.Equal(read(t, path), test.existing) {
			t.Errorf("%s: the folder has %v, or the file changed", want, left)
		}
	}
}
