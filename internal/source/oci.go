package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
)

// The media types of what a registry holds.
const (
	chartLayer       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	legacyChartLayer = "application/tar+gzip"
	taskservConfig   = "application/vnd.planrun.taskserv.config.v1+json"
	taskservLayer    = "application/vnd.planrun.taskserv.content.v1.tar+gzip"
)

// A tag cannot hold a plus sign, so Helm writes it as an underscore.
func tagOfVersion(version string) string { return strings.ReplaceAll(version, "+", "_") }
func versionOfTag(tag string) string     { return strings.ReplaceAll(tag, "_", "+") }

// An ociRepository holds the versions of a chart or a taskserv as tags.
type ociRepository struct {
	store  *Store
	source Source
}

func (r ociRepository) resolve(ctx context.Context) (Pin, error) {
	repository, err := r.store.openRegistry(ctx, r.source.Location)
	if err != nil {
		return Pin{}, err
	}
	// An exact version needs no list of tags, which some registries refuse.
	if isExact(r.source.Version) {
		if pin, err := resolveTag(ctx, repository, r.source.Version); !errors.Is(err, errdef.ErrNotFound) {
			return pin, err
		}
	}
	available, err := listVersions(ctx, repository)
	if err != nil {
		return Pin{}, err
	}
	version, err := choose(r.source.Version, available)
	if err != nil {
		return Pin{}, err
	}
	return resolveTag(ctx, repository, version)
}

func resolveTag(ctx context.Context, repository *remote.Repository, version string) (Pin, error) {
	manifest, err := repository.Resolve(ctx, tagOfVersion(version))
	return Pin{Version: version, Manifest: manifest.Digest.String()}, explainRegistry(repository, err)
}

func listVersions(ctx context.Context, repository *remote.Repository) (versions []string, err error) {
	err = repository.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			versions = append(versions, versionOfTag(tag))
		}
		if len(versions) > maxTags {
			return fmt.Errorf("it has more than the limit of %d tags", maxTags)
		}
		return nil
	})
	return versions, explainRegistry(repository, err)
}

func (r ociRepository) newest(ctx context.Context, pin Pin) (Versions, error) {
	repository, err := r.store.openRegistry(ctx, r.source.Location)
	if err != nil {
		return Versions{}, err
	}
	available, err := listVersions(ctx, repository)
	return compareVersions(r.source.Version, pin, available), err
}

func (r ociRepository) fetch(ctx context.Context, pin Pin) (Pin, error) {
	shown := r.source.Location
	shown.Version = pin.Version
	r.store.progress.say("Fetching %s", shown)
	repository, err := r.store.openRegistry(ctx, r.source.Location)
	if err != nil {
		return pin, err
	}
	layer, err := r.findLayer(ctx, repository, pin.Manifest)
	if err != nil {
		return pin, err
	}
	body, err := repository.Fetch(ctx, layer)
	if err != nil {
		return pin, explainRegistry(repository, err)
	}
	defer body.Close()
	archive, err := content.ReadAll(r.store.progress.meter(shown.String(), body, maxDownload), layer)
	if errors.Is(err, content.ErrMismatchedDigest) {
		return pin, fmt.Errorf("the registry lists it as %s, but sent other content", layer.Digest)
	}
	if err != nil {
		return pin, err
	}
	pin.Digest, err = r.store.cache.addDownload(ctx, formOf(r.source), bytes.NewReader(archive))
	return pin, err
}

// findLayer reads the manifest by its digest, so a tag that has moved changes nothing.
func (r ociRepository) findLayer(ctx context.Context, repository *remote.Repository, digest string) (layer ocispec.Descriptor, err error) {
	descriptor, body, err := repository.FetchReference(ctx, digest)
	if errors.Is(err, errdef.ErrNotFound) {
		return layer, fmt.Errorf("the registry no longer has %s: to pin what it has now, run `planrun lock --upgrade`", digest)
	}
	if err != nil {
		return layer, explainRegistry(repository, err)
	}
	defer body.Close()
	if descriptor.Size > maxDownload {
		return layer, tooLarge("its manifest", maxDownload)
	}
	var manifest ocispec.Manifest
	document, err := content.ReadAll(body, descriptor)
	if err == nil {
		err = json.Unmarshal(document, &manifest)
	}
	if err != nil {
		return layer, fmt.Errorf("reading its manifest: %w", err)
	}

	types := []string{chartLayer, legacyChartLayer}
	if r.source.Kind == Taskserv {
		types = []string{taskservLayer}
	}
	i := slices.IndexFunc(manifest.Layers, func(layer ocispec.Descriptor) bool { return slices.Contains(types, layer.MediaType) })
	switch {
	case i < 0:
		return layer, fmt.Errorf("it is not a %s: the registry lists it as %s", r.source.Kind, manifest.Config.MediaType)
	case manifest.Layers[i].Size > maxDownload:
		return layer, tooLarge("its archive", maxDownload)
	}
	return manifest.Layers[i], manifest.Layers[i].Digest.Validate()
}
