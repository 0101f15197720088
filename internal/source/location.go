// Package source finds the charts, taskservs, kustomizations and manifests that
// services name. It pins remote ones in planrun.lock and keeps them in a cache.
package source

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// A Kind says what a source holds.
type Kind string

// The kinds are the fields of a service that name a source.
const (
	Chart     Kind = "chart"
	Taskserv  Kind = "taskserv"
	Kustomize Kind = "kustomize"
	Manifests Kind = "manifests"
)

// A Source is a location and what is expected there.
type Source struct {
	Kind Kind `json:"kind"`
	Location
}

// A Location is one of { path }, { git, ref, path }, { repo, name, version } and { url }.
type Location struct {
	Path    string `json:"path,omitempty"`
	Git     string `json:"git,omitempty"`
	Ref     string `json:"ref,omitempty"`
	Repo    string `json:"repo,omitempty"`
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	URL     string `json:"url,omitempty"`
}

// IsRemote reports whether the content must be locked and fetched.
func (l Location) IsRemote() bool {
	return l.Git != "" || l.Repo != "" || l.URL != ""
}

// IsOnDisk reports whether the location is a path, or a git repository on this machine.
func (l Location) IsOnDisk() bool {
	if l.Git == "" {
		return !l.IsRemote()
	}
	// git takes an address for a path unless a colon comes before its first slash.
	host, _, _ := strings.Cut(l.Git, "/")
	return !strings.Contains(host, ":") || strings.EqualFold(host, "file:")
}

// String describes the location for people, without any login in its address.
func (l Location) String() string {
	switch {
	case l.Git != "":
		address := withoutLogin(l.Git)
		if l.Path != "" {
			address += "//" + l.Path
		}
		return address + "@" + l.Ref
	case l.Repo != "":
		return strings.TrimSuffix(withoutLogin(l.Repo), "/") + "/" + l.Name + "@" + l.Version
	case l.URL != "":
		return withoutLogin(l.URL)
	}
	return l.Path
}

// Check refuses a location whose fields do not go together, or do not suit the kind.
func (l Location) Check(kind Kind) error {
	switch {
	case l.Git != "":
		return l.checkGit()
	case l.Repo != "":
		return l.checkRepo(kind)
	case l.URL != "":
		if kind != Manifests {
			return fmt.Errorf("only manifests can come from a url: give the %s %s", kind, forms(kind))
		}
		if err := l.allowOnly("url"); err != nil {
			return err
		}
		return checkAddress("url", l.URL, "https", "http")
	case l.Path != "":
		return l.allowOnly("path")
	}
	return fmt.Errorf("the %s has no location: give it %s", kind, forms(kind))
}

func forms(kind Kind) string {
	switch kind {
	case Chart, Taskserv:
		return "{ path }, { git, ref, path } or { repo, name, version }"
	case Manifests:
		return "{ path }, { git, ref, path } or { url }"
	default:
		return "{ path } or { git, ref, path }"
	}
}

// allowOnly refuses any other field. The first name is the field that chose the form.
func (l Location) allowOnly(names ...string) error {
	for _, field := range [][2]string{
		{"path", l.Path}, {"git", l.Git}, {"ref", l.Ref}, {"repo", l.Repo}, {"name", l.Name}, {"version", l.Version}, {"url", l.URL},
	} {
		if field[1] != "" && !slices.Contains(names, field[0]) {
			return fmt.Errorf("%s does not go with %s: this kind of location is { %s }", field[0], names[0], strings.Join(names, ", "))
		}
	}
	return nil
}

var (
	// git would take an address that starts with a dash for an option, and NAME::ADDRESS for a program to run.
	gitHelper = regexp.MustCompile(`^(-|[A-Za-z0-9+.-]*::)`)
	gitRef    = regexp.MustCompile(`^[^-+/\x00-\x20\x7f~^:?*\[\\][^\x00-\x20\x7f~^:?*\[\\]*$`)
	repoName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
)

func (l Location) checkGit() error {
	if err := l.allowOnly("git", "ref", "path"); err != nil {
		return err
	}
	_, err := url.Parse(l.Git)
	switch {
	case gitHelper.MatchString(l.Git) || err != nil && strings.HasPrefix(l.Git, "http") && strings.Contains(l.Git, "://"):
		return fmt.Errorf("git %q is not the address of a repository", withoutLogin(l.Git))
	case l.Ref == "":
		return errors.New("git needs a ref: a tag, a branch or a commit")
	case !gitRef.MatchString(l.Ref) || strings.Contains(l.Ref, ".."):
		return fmt.Errorf("ref %q is not a tag, a branch or a commit", l.Ref)
	case l.Path != "" && !filepath.IsLocal(l.Path):
		return fmt.Errorf("path %q leaves the repository: give it from the repository's top folder", l.Path)
	}
	return nil
}

func (l Location) checkRepo(kind Kind) error {
	if kind != Chart && kind != Taskserv {
		return fmt.Errorf("only a chart or a taskserv can come from a repo: give the %s %s", kind, forms(kind))
	}
	if err := l.allowOnly("repo", "name", "version"); err != nil {
		return err
	}
	switch {
	case l.Name == "":
		return fmt.Errorf("repo needs the name of the %s", kind)
	case !repoName.MatchString(l.Name):
		return fmt.Errorf("name %q may have only letters, digits, dots, dashes and underscores: put any folders in repo", l.Name)
	case l.Version == "":
		return errors.New(`repo needs a version, such as "1.2.0", or a range, such as "^1.2"`)
	}
	if _, err := semver.NewConstraint(l.Version); err != nil {
		return fmt.Errorf(`version %q is neither a version, such as "1.2.0", nor a range, such as "^1.2"`, l.Version)
	}
	if kind == Taskserv {
		return checkAddress("repo", l.Repo, "oci")
	}
	return checkAddress("repo", l.Repo, "https", "http", "oci")
}

func checkAddress(field, address string, schemes ...string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || !slices.Contains(schemes, parsed.Scheme) {
		return fmt.Errorf("%s %q must be an address that starts with %s://", field, withoutLogin(address), strings.Join(schemes, ":// or "))
	}
	return nil
}

// login matches up to the last @ of an address's authority. Its second choice is a password with an unescaped slash.
var login = regexp.MustCompile(`([A-Za-z][A-Za-z0-9+.-]*)://([^/\s]*|[^/\s:\[]*:[0-9]*[^0-9/\s][^@\s]*)@`)

// withoutLogin removes the user and password of each URL in the text. A user
// alone may be a token, so it stays only in an SSH address.
func withoutLogin(text string) string {
	return login.ReplaceAllStringFunc(text, func(match string) string {
		parts := login.FindStringSubmatch(match)
		if strings.Contains(parts[1], "ssh") && !strings.Contains(parts[2], ":") {
			return match
		}
		return parts[1] + "://"
	})
}
