package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/text"
)

// A chartRepository is a web server with an index.yaml.
type chartRepository struct {
	store  *Store
	source Source
}

// A chartIndex lists each chart's releases.
type chartIndex map[string][]chartRelease

type chartRelease struct {
	Version string
	URLs    []string
	Digest  string
}

func (r chartRepository) resolve(ctx context.Context) (Pin, error) {
	releases, err := r.releases(ctx)
	if err != nil {
		return Pin{}, err
	}
	version, err := choose(r.source.Version, slices.Collect(maps.Keys(releases)))
	if err != nil {
		return Pin{}, err
	}
	release := releases[version]
	pin := Pin{Version: version, URL: withoutLogin(release.URLs[0])}
	if strings.HasPrefix(pin.URL, ociScheme) {
		inRegistry, err := r.inRegistry(pin).resolve(ctx)
		pin.Manifest = inRegistry.Manifest
		return pin, err
	}
	if digest := "sha256:" + strings.TrimPrefix(release.Digest, "sha256:"); digestPattern.MatchString(digest) {
		pin.Digest = digest
	}
	return pin, nil
}

// inRegistry follows an index that lists a chart as oci://HOST/PATH/NAME:VERSION.
func (r chartRepository) inRegistry(pin Pin) ociRepository {
	slash := strings.LastIndex(pin.URL, "/")
	name, tag, _ := strings.Cut(pin.URL[slash+1:], ":")
	version := cmp.Or(versionOfTag(tag), pin.Version)
	return ociRepository{r.store, Source{Chart, Location{Repo: pin.URL[:slash], Name: name, Version: version}}}
}

func (r chartRepository) fetch(ctx context.Context, pin Pin) (Pin, error) {
	if strings.HasPrefix(pin.URL, ociScheme) {
		return r.inRegistry(pin).fetch(ctx, pin)
	}
	err := r.read(ctx, pin.URL, maxDownload, func(body io.Reader) (err error) {
		pin.Digest, err = r.store.cache.addDownload(ctx, archiveForm, body)
		return err
	})
	return pin, err
}

func (r chartRepository) newest(ctx context.Context, pin Pin) (Versions, error) {
	releases, err := r.releases(ctx)
	return compareVersions(r.source.Version, pin, slices.Collect(maps.Keys(releases))), err
}

// releases returns the chart's releases by version.
func (r chartRepository) releases(ctx context.Context) (map[string]chartRelease, error) {
	index, err := r.store.indexes.get(r.source.key().Repo, func() (index chartIndex, err error) {
		err = r.read(ctx, "index.yaml", maxIndex, func(body io.Reader) error {
			index, err = parseIndex(body)
			return err
		})
		return index, err
	})
	if err != nil {
		return nil, err
	}
	listed, known := index[r.source.Name]
	if !known {
		return nil, fmt.Errorf("the repository has no chart %q%s", r.source.Name, suggest.Hint(r.source.Name, slices.Sorted(maps.Keys(index))))
	}
	releases := map[string]chartRelease{}
	for _, release := range slices.Backward(listed) { // the first of a version counts
		if len(release.URLs) > 0 {
			releases[release.Version] = release
		}
	}
	return releases, nil
}

func parseIndex(body io.Reader) (chartIndex, error) {
	content, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	var index struct{ Entries chartIndex }
	if err := yaml.Unmarshal(text.Clean(content), &index); err != nil {
		return nil, fmt.Errorf("its index.yaml is not a chart repository's: %w", err)
	}
	if index.Entries == nil {
		return nil, errors.New("its index.yaml is not a chart repository's: it has no entries")
	}
	return index.Entries, nil
}

// read downloads an address that may be relative to the repository. The login goes only to the repository's own host.
func (r chartRepository) read(ctx context.Context, reference string, limit int64, use func(body io.Reader) error) error {
	base, err := url.Parse(r.source.Repo)
	if err != nil {
		return withoutURL(err)
	}
	address, err := base.JoinPath("/").Parse(reference)
	if err != nil {
		return fmt.Errorf("its index gives the address %q: %w", reference, withoutURL(err))
	}
	login, err := helmLoginFor(withoutLogin(r.source.Repo))
	if err != nil {
		return err
	}
	if base.User == nil && login.Username+login.Password != "" {
		base.User = url.UserPassword(login.Username, login.Password)
	}
	if sameOrigin(base, address) {
		address.RawQuery = cmp.Or(address.RawQuery, base.RawQuery)
	}
	if sameOrigin(base, address) || login.PassCredentials {
		address.User = base.User
	}

	client := r.store.client()
	config, err := login.tlsConfig()
	if err != nil {
		return fmt.Errorf("the settings that Helm has for it: %w", err)
	}
	if config != nil {
		client = newClient(config)
	}
	advice := fmt.Sprintf("log in with `helm repo add NAME %s --username USER`", text.ShellWord(r.source.key().Repo))
	return download{client, *address, limit, advice}.read(ctx, r.store.progress, use)
}
