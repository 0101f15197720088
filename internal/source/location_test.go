package source

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/source/sourcetest"
)

func TestALocationHasTheFieldsOfOneForm(t *testing.T) {
	const git, web, oci = "https://example.com/a.git", "https://example.com/charts", "oci://example.com/a"
	for _, c := range []struct {
		kind     Kind
		location Location
		refusal  string
	}{
		{Chart, Location{Path: "../web"}, ""},
		{Kustomize, Location{Git: "git@example.com:a/b.git", Ref: "release/1.2", Path: "./a"}, ""},
		{Chart, Location{Repo: web, Name: "web", Version: ">=1.2 <2"}, ""},
		{Taskserv, Location{Repo: oci, Name: "web", Version: "1.2.0"}, ""},
		{Manifests, Location{URL: web}, ""},
		{Chart, Location{}, "has no location"},
		{Chart, Location{Path: "a", Version: "1"}, "version does not go with path"},
		{Chart, Location{Git: git, Ref: "a", Repo: web}, "repo does not go with git"},
		{Manifests, Location{URL: web, Path: "a"}, "path does not go with url"},
		{Chart, Location{URL: web}, "only manifests"},
		{Manifests, Location{URL: "file:///a"}, "starts with https:// or http://"},
		{Kustomize, Location{Repo: oci, Name: "web", Version: "1"}, "only a chart or a taskserv"},
		{Taskserv, Location{Repo: web, Name: "web", Version: "1"}, "starts with oci://"},
		{Chart, Location{Repo: web, Version: "1"}, "needs the name"},
		{Chart, Location{Repo: web, Name: "../web", Version: "1"}, "may have only letters"},
		{Chart, Location{Repo: web, Name: "web"}, "needs a version"},
		{Chart, Location{Repo: web, Name: "web", Version: "latest"}, "neither a version"},
		{Chart, Location{Git: git}, "needs a ref"},
		{Chart, Location{Git: git, Ref: "--all"}, "is not a tag"},
		{Chart, Location{Git: git, Ref: "a:b"}, "is not a tag"},
		{Chart, Location{Git: "--help", Ref: "a"}, "is not the address"},
		{Chart, Location{Git: "ext::true", Ref: "a"}, "is not the address"},
		{Chart, Location{Git: "https://me:pass/word@example.com/a", Ref: "a"}, `"https://example.com/a" is not the address`},
		{Chart, Location{Git: git, Ref: "a", Path: "a/../.."}, "leaves the repository"},
		{Chart, Location{Git: git, Ref: "a", Path: "/a"}, "leaves the repository"},
	} {
		err := c.location.Check(c.kind)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s %#v: got %v, want %q", c.kind, c.location, err, c.refusal)
		}
	}
}

func TestALocationIsShownWithoutItsLogin(t *testing.T) {
	for location, want := range map[Location]string{
		{URL: "https://me:p@ss@example.com/a.yaml"}:                   "https://example.com/a.yaml",
		{URL: "https://me:pass/word@example.com/a.yaml"}:              "https://example.com/a.yaml",
		{URL: "https://example.com:8443/a@1.2/b.yaml"}:                "https://example.com:8443/a@1.2/b.yaml",
		{Git: "https://token@example.com/a", Ref: "v1", Path: "b"}:    "https://example.com/a//b@v1",
		{Git: "ssh://git@example.com/a", Ref: "v1"}:                   "ssh://git@example.com/a@v1",
		{Repo: "oci://me:pass@example.com/", Name: "a", Version: "1"}: "oci://example.com/a@1",
	} {
		if got := location.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestALocalPathIsTakenFromItsBaseAndNeedsNoLock(t *testing.T) {
	u := newUser(t)
	sourcetest.Files{"web/Chart.yaml": "", LockFile: "damaged"}.Write(t, u.dir)
	if found := u.locate(Source{Chart, Location{Path: "./web"}}); found != (Found{Path: filepath.Join(u.dir, "web")}) {
		t.Errorf("found %+v", found)
	}
	u.locateIsRefused(Source{Chart, Location{Path: "./wbe"}}, "chart ./wbe: there is no")
}
