package source

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/source/sourcetest"
)

func TestADamagedEntryIsFetchedAgain(t *testing.T) {
	u := newUser(t)
	git := sourcetest.NewGit(t)
	git.Commit(sourcetest.Files{"a.yaml": "a", "run": "#!/bin/sh"})
	tree := inGit(git.Dir, "main", "")
	found := u.lock(tree)
	for name, damage := range map[string]func() error{
		"edited": func() error { return os.WriteFile(filepath.Join(found.Path, "a.yaml"), []byte("b"), 0o644) },
		"added":  func() error { return os.WriteFile(filepath.Join(found.Path, "b.yaml"), nil, 0o644) },
		"renamed": func() error {
			return os.Rename(filepath.Join(found.Path, "a.yaml"), filepath.Join(found.Path, "b.yaml"))
		},
		"mode": func() error { return os.Chmod(filepath.Join(found.Path, "run"), 0o644) },
	} {
		u.must(damage())
		u.said = nil
		if u.locate(tree); len(u.said) == 0 {
			t.Errorf("%s: it was not fetched again", name)
		}
		u.expectFile(filepath.Join(found.Path, "a.yaml"), "a")
	}
	u.said = nil
	if u.locate(tree); len(u.said) > 0 {
		t.Errorf("an intact entry was fetched: %q", u.said)
	}
}

func TestConcurrentRunsShareTheCacheAndKeepEachOthersPins(t *testing.T) {
	u := newUser(t)
	const runs = 12
	server := sourcetest.Serve(t, sourcetest.Folder(sourcetest.Files{"a.yaml": "same"}.Write(t, t.TempDir())))
	sourceOf := func(i int) Source { return manifestsAt(server.URL + "/a.yaml?run=" + strconv.Itoa(i)) }
	u.must(fanout.All(runs, runs, func(i int) error {
		store := NewStore(u.dir, nil)
		err := store.Lock(t.Context(), []Source{sourceOf(i)}, false)
		if err == nil {
			_, err = store.Save(t.Context(), false)
		}
		return err
	}))
	server.Close()
	for i := range runs {
		u.expectFile(u.locate(sourceOf(i)).Path, "same")
	}
}

func TestTheScratchOfAKilledRunIsRemovedOnceItIsOld(t *testing.T) {
	u := newUser(t)
	scratch := sourcetest.Files{"killed/new/half": "", "running/new/half": ""}.Write(t, filepath.Join(u.home, "cache", "sources", "tmp"))
	yesterday := time.Now().Add(-24 * time.Hour)
	u.must(os.Chtimes(filepath.Join(scratch, "killed"), yesterday, yesterday))
	u.lock(manifestsAt(sourcetest.Serve(t, sourcetest.Folder(scratch)).URL + "/running/new/half"))
	if left, _ := os.ReadDir(scratch); len(left) != 1 || left[0].Name() != "running" {
		t.Errorf("left: %v", left)
	}
}
