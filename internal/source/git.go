package source

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/suggest"
)

// A gitRepository is read by commit. All of the commit is kept, as a kustomization may use any of its folders.
type gitRepository struct {
	store  *Store
	source Source
}

// A checkout is a commit's files in the cache.
type checkout struct {
	commit, digest string
	// escaping names the links that were left out because they lead out of the repository.
	escaping []string
}

var (
	shortCommit = regexp.MustCompile(`^[0-9a-f]{7,}$`)
	// versionTag splits a tag such as "v1.2.0" or "ingress-4.1.0" into its prefix and its version.
	versionTag = regexp.MustCompile(`^(.*?)([0-9]+\.[0-9]+(?:\.[0-9]+)?(?:[-+].*)?)$`)
)

func (r gitRepository) git(dir string) git {
	address := r.source.Git
	if r.source.IsOnDisk() && !filepath.IsAbs(address) && !strings.HasPrefix(address, "file:") {
		address = filepath.Join(r.store.dir, address)
	}
	return newGit(dir, address)
}

// refs returns the commit of each branch and tag, by its full name.
func (r gitRepository) refs(ctx context.Context) (map[string]string, error) {
	return r.store.refs.get(r.source.Git, func() (map[string]string, error) {
		r.store.progress.say("Listing the tags and branches of %s", withoutLogin(r.source.Git))
		g := r.git(os.DevNull)
		listing, err := g.run(ctx, "ls-remote", "--", g.address, "HEAD", "refs/heads/*", "refs/tags/*")
		refs := map[string]string{}
		for line := range strings.Lines(listing) {
			// An annotated tag is followed by its commit, as NAME^{}.
			if commit, name, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok && commitPattern.MatchString(commit) {
				refs[strings.TrimSuffix(name, "^{}")] = commit
			}
		}
		return refs, err
	})
}

// commitOf prefers a tag to a branch, as git does.
func commitOf(ref string, refs map[string]string) string {
	return cmp.Or(refs[ref], refs["refs/tags/"+ref], refs["refs/heads/"+ref])
}

func (r gitRepository) resolve(ctx context.Context) (Pin, error) {
	ref := r.source.Ref
	if commitPattern.MatchString(ref) {
		return Pin{Version: ref}, nil
	}
	refs, err := r.refs(ctx)
	if err != nil {
		return Pin{}, err
	}
	if commit := commitOf(ref, refs); commit != "" {
		return Pin{Version: commit}, nil
	}
	if shortCommit.MatchString(ref) {
		return Pin{Version: ref}, nil // fetch completes it
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		names = append(names, strings.TrimPrefix(strings.TrimPrefix(name, "refs/tags/"), "refs/heads/"))
	}
	return Pin{}, fmt.Errorf("the repository has no tag or branch %q%s", ref, suggest.Hint(ref, names))
}

func (r gitRepository) newest(ctx context.Context, pin Pin) (Versions, error) {
	ref := r.source.Ref
	if shortCommit.MatchString(ref) && strings.HasPrefix(pin.Version, ref) {
		return Versions{}, nil // a commit has nothing newer
	}
	refs, err := r.refs(ctx)
	if err != nil {
		return Versions{}, err
	}
	now := cmp.Or(commitOf(ref, refs), pin.Version)
	versions := Versions{Locked: pin.Version, Allowed: now, Latest: now}
	parts := versionTag.FindStringSubmatch(ref)
	if parts == nil || refs["refs/tags/"+ref] == "" {
		return versions, nil
	}
	if now == pin.Version {
		versions = Versions{ref, ref, ref}
	}
	var available []string
	for name := range refs {
		if version, ok := strings.CutPrefix(name, "refs/tags/"+parts[1]); ok {
			available = append(available, version)
		}
	}
	if newer := latest(parts[2], available); newer != parts[2] {
		versions.Latest = parts[1] + newer
	}
	return versions, nil
}

func (r gitRepository) fetch(ctx context.Context, pin Pin) (Pin, error) {
	got, err := r.store.checkouts.get([2]string{r.source.Git, pin.Version}, func() (checkout, error) { return r.checkOut(ctx, pin.Version) })
	if err != nil {
		return pin, err
	}
	// Large repositories keep such links as test data, so only one in the source's own path is refused.
	folder := path.Clean(r.source.Path)
	for _, name := range got.escaping {
		if folder == "." || strings.HasPrefix(name+"/", folder+"/") || strings.HasPrefix(folder, name+"/") {
			return pin, escapingLink(name)
		}
	}
	return Pin{Version: got.commit, Digest: got.digest}, nil
}

func (r gitRepository) checkOut(ctx context.Context, revision string) (got checkout, err error) {
	scratch, err := r.store.cache.scratch()
	if err != nil {
		return got, err
	}
	defer os.RemoveAll(scratch)
	g := r.git(scratch)
	if got.commit, err = r.download(ctx, g, revision); err != nil {
		return got, err
	}
	got.digest, err = r.store.cache.add(ctx, treeForm, func(dir string) error {
		got.escaping, err = writeTree(dir, func(w *treeWriter) error { return g.export(ctx, got.commit, w) })
		return err
	})
	return got, err
}

// download fetches a commit, and returns its full name.
func (r gitRepository) download(ctx context.Context, g git, revision string) (string, error) {
	shown := withoutLogin(r.source.Git) + "@" + shorten(revision)
	r.store.progress.say("Fetching %s", shown)
	ctx, stop := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		r.watch(ctx, g.dir, shown, stop)
	}()
	defer func() { stop(nil); <-watched }()

	format := "sha1"
	if len(revision) == 64 {
		format = "sha256"
	}
	if _, err := g.run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format); err != nil {
		return "", err
	}
	// Not every server gives out a single commit, and none does by a short name.
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if _, err := g.run(ctx, append(fetch, "--depth=1", "--", g.address, revision)...); err != nil {
		if _, err := g.run(ctx, append(fetch, "--", g.address, "+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*")...); err != nil {
			return "", err
		}
	}
	commit, err := g.run(ctx, "rev-parse", "--verify", "--quiet", revision+"^{commit}")
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("the repository has no commit %s", revision)
	}
	return strings.TrimSpace(commit), err
}

// watch reports how much git has received, and stops it at the limit.
func (r gitRepository) watch(ctx context.Context, dir, shown string, stop context.CancelCauseFunc) {
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		size := sizeOf(dir)
		if size > maxCheckout {
			stop(tooLarge("the download", maxCheckout))
			return
		}
		r.store.progress.received(shown, size)
	}
}

// sizeOf is an estimate, as git renames files meanwhile.
func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
