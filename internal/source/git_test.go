package source

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/source/sourcetest"
)

func inGit(address, ref, path string) Source {
	return Source{Kustomize, Location{Git: address, Ref: ref, Path: path}}
}

func TestATagABranchAndACommitAreEachPinnedToACommit(t *testing.T) {
	u := newUser(t)
	git := sourcetest.NewGit(t)
	first := git.Commit(sourcetest.Files{"app/a.yaml": "first", "base/b.yaml": "base"})
	git.Run("tag", "--annotate", "--message=Release", "v1.0.0")
	second := git.Commit(sourcetest.Files{"app/a.yaml": "second"})
	server := sourcetest.Serve(t, git.Handler())
	address := server.URL + "/.git"

	for ref, want := range map[string]string{"v1.0.0": first, "main": second, "HEAD": second, first: first, first[:8]: first} {
		u.expectVersion(u.lock(inGit(address, ref, "app")), want)
		u.expectOutdated(inGit(address, ref, "app"), Versions{})
	}
	u.lockIsRefused(inGit(address, "v1.0.1", "app"), `did you mean "v1.0.0"`)
	u.lockIsRefused(inGit(address, strings.Repeat("a", 40), "app"), "has no commit aaaa")
	u.lockIsRefused(inGit(address, "main", "ap"), "has no ap")

	branch := inGit(address, "main", "app")
	u.lock(branch)
	third := git.Commit(sourcetest.Files{"app/a.yaml": "third"})
	u.expectOutdated(branch, Versions{Locked: second, Allowed: third, Latest: third})
	// The older protocol gives out only the tips of branches.
	sourcetest.Files{"gitconfig": "[protocol]\nversion = 0\n"}.Write(t, u.home)
	u.emptyCache()
	u.expectFile(filepath.Join(u.lock(branch).Path, "a.yaml"), "second")

	u.upgrade(branch)
	server.Close()
	found := u.locate(branch)
	u.expectFile(filepath.Join(found.Path, "a.yaml"), "third")
	u.expectFile(filepath.Join(found.Root, "base", "b.yaml"), "base")
}

func TestANewerTagOfTheSameSeriesIsAnUpdate(t *testing.T) {
	u := newUser(t)
	git := sourcetest.NewGit(t)
	git.Commit(sourcetest.Files{"a.yaml": ""})
	for _, tag := range []string{"web-1.9.0", "web-1.10.0", "web-2.0.0-rc.1", "db-3.0.0", "v4.0.0"} {
		git.Run("tag", tag)
	}
	relative, err := filepath.Rel(u.dir, git.Dir)
	u.must(err)
	web := inGit(relative, "web-1.9.0", "")
	u.lock(web)
	u.expectOutdated(web, Versions{Locked: "web-1.9.0", Allowed: "web-1.9.0", Latest: "web-1.10.0"})
}

func TestTheUsersGitSettingsChangeNeitherTheContentNorTheirRepository(t *testing.T) {
	u := newUser(t)
	git := sourcetest.NewGit(t)
	git.Commit(sourcetest.Files{"a.yaml": "a\nb\n", ".gitattributes": "* text eol=crlf export-ignore\n"})
	sourcetest.Files{"gitconfig": "[core]\nautocrlf = true\n"}.Write(t, u.home)
	theirs := t.TempDir()
	t.Setenv("GIT_OBJECT_DIRECTORY", theirs)

	u.expectFile(u.lock(inGit(git.Dir, "main", "a.yaml")).Path, "a\nb\n")
	if written, _ := os.ReadDir(theirs); len(written) > 0 {
		t.Errorf("git wrote %v in the caller's repository", written)
	}
}

func TestALinkOutOfTheRepositoryIsRefusedInThePathAndLeftOutElsewhere(t *testing.T) {
	u := newUser(t)
	git := sourcetest.NewGit(t)
	git.Commit(sourcetest.Files{
		"app/shared.yaml": "-> ../base/b.yaml", "base/b.yaml": "base", "app/dangling": "-> missing",
		"bad/absolute": "-> " + u.home, "hop/top": "-> ..", "hop/out": "-> top/..",
	})
	found := u.lock(inGit(git.Dir, "main", "app"))
	u.expectFile(filepath.Join(found.Path, "shared.yaml"), "base")
	for _, name := range []string{"bad/absolute", "hop/out"} {
		if _, err := os.Lstat(filepath.Join(found.Root, name)); err == nil {
			t.Errorf("%s is in the cache", name)
		}
	}
	for path, name := range map[string]string{"": "bad/absolute", "hop": "hop/out", "bad/absolute/cache": "bad/absolute"} {
		u.lockIsRefused(inGit(git.Dir, "main", path), `its link "`+name+`" leads outside`)
	}
}

func TestAPrivateGitRepositoryTakesTheUsersHelperOrTheLoginInItsAddress(t *testing.T) {
	u := newUser(t)
	git := sourcetest.NewGit(t)
	git.Commit(sourcetest.Files{"a.yaml": "a"})
	address := sourcetest.Serve(t, sourcetest.Private(git.Handler())).URL + "/.git"
	u.lockIsRefused(inGit(address, "main", ""), "could not read Username")

	trace := filepath.Join(u.home, "trace")
	t.Setenv("GIT_TRACE", trace) // it records the arguments of each program
	u.lock(inGit(withLogin(address), "main", ""))
	u.expectNoPassword(u.read(trace), u.read(u.dir, LockFile))

	sourcetest.Files{"gitconfig": "[credential]\nhelper = store --file " + u.home + "/logins\n", "logins": withLogin(address) + "\n"}.Write(t, u.home)
	u.emptyCache()
	u.expectFile(filepath.Join(u.locate(inGit(address, "main", "")).Path, "a.yaml"), "a")
}

func TestAnInterruptionEndsGitAndItsHelper(t *testing.T) {
	u := newUser(t)
	ctx, interrupt := context.WithCancel(t.Context())
	hungUp := make(chan struct{})
	server := sourcetest.Serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
		close(hungUp)
	}))
	if err := u.store().Lock(ctx, []Source{inGit(server.URL, "main", "")}, false); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-hungUp
}

func TestACommitThatEscapesOrMultipliesIsRefused(t *testing.T) {
	u := newUser(t)
	git := sourcetest.NewGit(t)
	git.Commit(sourcetest.Files{"a.yaml": "a"})
	// git add would refuse these names, so the trees are made directly.
	treeOf := func(tree string, names ...string) string {
		command := exec.CommandContext(t.Context(), "git", "-C", git.Dir, "mktree")
		command.Stdin = strings.NewReader("040000 tree " + tree + "\t" + strings.Join(names, "\n040000 tree "+tree+"\t") + "\n")
		made, err := command.Output()
		u.must(err)
		return strings.TrimSpace(string(made))
	}
	small := git.Run("rev-parse", "HEAD^{tree}")
	u.lockIsRefused(inGit(git.Dir, git.Run("commit-tree", "-m", "Parent", treeOf(small, "..")), ""), `"../a.yaml" is outside its folder`)

	large := small
	for range 9 {
		large = treeOf(large, strings.Split("0123456789", "")...)
	}
	git.Run("branch", "large", git.Run("commit-tree", "-m", "A billion files", large))
	u.lockIsRefused(inGit(git.Dir, "large", ""), "limit of 100000 files")
}
