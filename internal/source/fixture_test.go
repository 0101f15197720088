package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/source/sourcetest"
)

// A user has a workspace, a cache and logins of their own. Each method is one run of the program.
type user struct {
	*testing.T
	home, dir string
	said      []string
}

func newUser(t *testing.T) *user {
	return &user{T: t, home: sourcetest.Isolate(t), dir: t.TempDir()}
}

func (u *user) store() *Store {
	return NewStore(u.dir, func(message string) { u.said = append(u.said, message) })
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) tryLock(upgrade bool, sources ...Source) ([]Change, error) {
	store := u.store()
	if err := store.Lock(u.Context(), sources, upgrade); err != nil {
		return nil, err
	}
	return store.Save(u.Context(), true)
}

func (u *user) lock(source Source) Found    { u.Helper(); return u.pin(source, false) }
func (u *user) upgrade(source Source) Found { u.Helper(); return u.pin(source, true) }

func (u *user) pin(source Source, upgrade bool) Found {
	u.Helper()
	_, err := u.tryLock(upgrade, source)
	u.must(err)
	return u.locate(source)
}

func (u *user) locate(source Source) Found {
	u.Helper()
	found, err := u.store().Locate(u.Context(), source, u.dir)
	u.must(err)
	return found
}

func (u *user) lockIsRefused(source Source, want string) {
	u.Helper()
	_, err := u.tryLock(true, source)
	u.expectError(err, want)
}

func (u *user) locateIsRefused(source Source, want string) {
	u.Helper()
	_, err := u.store().Locate(u.Context(), source, u.dir)
	u.expectError(err, want)
}

func (u *user) expectError(err error, want string) {
	u.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		u.Fatalf("got the error %v, want one with %q", err, want)
	}
	u.expectNoPassword(err.Error())
}

func (u *user) expectNoPassword(texts ...string) {
	u.Helper()
	if all := strings.Join(append(texts, u.said...), "\n"); strings.Contains(all, sourcetest.Password) {
		u.Errorf("the password is in:\n%s", all)
	}
}

// expectOutdated wants no update if it is given the zero Versions.
func (u *user) expectOutdated(source Source, want Versions) {
	u.Helper()
	updates, err := u.store().Outdated(u.Context(), []Source{source})
	u.must(err)
	var got Versions
	if len(updates) > 0 {
		got = updates[0].Versions
	}
	if got != want {
		u.Errorf("outdated gave %+v, want %+v", got, want)
	}
}

func (u *user) emptyCache() { u.must(os.RemoveAll(filepath.Join(u.home, "cache"))) }

func (u *user) read(path ...string) string {
	u.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	u.must(err)
	return string(content)
}

func (u *user) expectFile(path, want string) {
	u.Helper()
	if got := u.read(path); got != want {
		u.Errorf("%s holds %.80q, want %.80q", path, got, want)
	}
}

func (u *user) expectVersion(found Found, want string) {
	u.Helper()
	if found.Version != want {
		u.Errorf("got version %s, want %s", found.Version, want)
	}
}

func chartIn(repo, version string) Source {
	return Source{Chart, Location{Repo: repo, Name: "web", Version: version}}
}

func manifestsAt(address string) Source { return Source{Manifests, Location{URL: address}} }

func withLogin(address string) string {
	return strings.Replace(address, "://", "://"+sourcetest.User+":"+sourcetest.Password+"@", 1)
}
