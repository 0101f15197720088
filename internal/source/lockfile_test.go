package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/source/sourcetest"
)

// The sample stands for the files that users have committed, so it is never regenerated.
const sample = "testdata/format-1.lock"

func TestALockOfFormat1StillVerifiesAndIsWrittenBackUnchanged(t *testing.T) {
	u := newUser(t)
	git := sourcetest.NewGit(t)
	git.Commit(sourcetest.Files{"app/a.yaml": "a\n", "app/b.yaml": "-> a.yaml", "app.sh": "#!/bin/sh\n"})
	git.Commit(sourcetest.Files{"app/a.yaml": "newer\n"})
	sourcetest.Files{"upstream": "-> " + git.Dir, LockFile: "\ufeff" + strings.ReplaceAll(u.read(sample), "\n", "\r\n")}.Write(t, u.dir)
	u.expectFile(filepath.Join(u.locate(inGit("upstream", "main", "./app/")).Path, "b.yaml"), "a\n")

	file := filepath.Join(u.dir, LockFile)
	read, err := readPins(file)
	u.must(err)
	u.must(read.write(file))
	u.expectFile(file, u.read(sample))
}

func TestALockThatCannotBeReadIsRefusedAndKept(t *testing.T) {
	u := newUser(t)
	good := u.read(sample)
	unused := inGit("unused", "main", "")
	for content, want := range map[string]string{
		`{"sources": {"a": 1}, "format": 2}`: "has format 2, and this planrun reads only format 1: upgrade planrun",
		`{}`:                                 "has no format number",
		``:                                   "planrun.lock:1: ",
		strings.Replace(good, `      "name": "web",`, "<<<<<<< HEAD", 1): "planrun.lock:7: ",
		strings.Replace(good, "sha256:1111", "sha256:../.", 1):           "is not a SHA-256 digest",
		strings.Replace(good, "sha256:3333", "latest", 1):                "is not the digest of a manifest",
	} {
		sourcetest.Files{LockFile: content}.Write(t, u.dir)
		u.locateIsRefused(unused, want)
		u.lockIsRefused(unused, want)
		u.expectFile(filepath.Join(u.dir, LockFile), content)
	}
}

func TestSavingPrunesOnlyIfAskedAndWritesNoEmptyLock(t *testing.T) {
	u := newUser(t)
	_, err := u.tryLock(false, Source{Chart, Location{Path: "."}})
	u.must(err)
	if written, _ := os.ReadDir(u.dir); len(written) > 0 {
		t.Errorf("it wrote %v", written)
	}

	sourcetest.Files{LockFile: u.read(sample)}.Write(t, u.dir)
	_, err = u.store().Save(t.Context(), false)
	u.must(err)
	u.expectFile(filepath.Join(u.dir, LockFile), u.read(sample))
	if changes, err := u.tryLock(false); len(changes) != 4 || err != nil {
		t.Errorf("got %v, %v", changes, err)
	}
	u.expectFile(filepath.Join(u.dir, LockFile), "{\n  \"format\": 1,\n  \"sources\": []\n}\n")
}
