package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
)

// A Package is a taskserv, packed for a registry. The same files always give the same package.
type Package struct {
	Location
	// Manifest is the digest by which a registry knows it.
	Manifest string

	manifest blob
	parts    []blob
}

type blob struct {
	ocispec.Descriptor
	content []byte
}

func newBlob(mediaType string, data []byte) blob {
	return blob{content.NewDescriptorFromBytes(mediaType, data), data}
}

// Pack packs a taskserv's files, which must reach nothing outside its folder. Hidden ones are left out.
func Pack(files fs.FS, to Location) (*Package, error) {
	if !isExact(to.Version) {
		return nil, fmt.Errorf("the version %q must have three numbers, such as 1.2.0", to.Version)
	}
	if err := to.Check(Taskserv); err != nil {
		return nil, err
	}
	archive, err := pack(files)
	if err != nil {
		return nil, fmt.Errorf("packing %s: %w", to.Name, err)
	}
	config, layer := newBlob(taskservConfig, []byte("{}")), newBlob(taskservLayer, archive)
	document, err := json.Marshal(ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest,
		Config: config.Descriptor, Layers: []ocispec.Descriptor{layer.Descriptor},
		Annotations: map[string]string{ocispec.AnnotationTitle: to.Name, ocispec.AnnotationVersion: to.Version},
	})
	manifest := newBlob(ocispec.MediaTypeImageManifest, document)
	return &Package{Location: to, Manifest: manifest.Digest.String(), manifest: manifest, parts: []blob{config, layer}}, err
}

// Push publishes a package, and reports false if it was there already. It never replaces a version.
func (s *Store) Push(ctx context.Context, p *Package) (pushed bool, err error) {
	ctx, cancel := withFetchTimeout(ctx)
	defer cancel()
	pushed, err = s.push(ctx, p)
	return pushed, Source{Taskserv, p.Location}.explain(err)
}

func (s *Store) push(ctx context.Context, p *Package) (bool, error) {
	repository, err := s.openRegistry(ctx, p.Location)
	if err != nil {
		return false, err
	}
	existing, err := resolveTag(ctx, repository, p.Version)
	switch {
	case err == nil && existing.Manifest == p.Manifest:
		return false, nil
	case err == nil:
		return false, errors.New("this version is published with other content: give a new --version")
	case !errors.Is(err, errdef.ErrNotFound):
		return false, err
	}
	s.progress.say("Pushing %s", p.Location)
	for _, part := range p.parts {
		if err := repository.Push(ctx, part.Descriptor, bytes.NewReader(part.content)); err != nil {
			return false, explainRegistry(repository, err)
		}
	}
	err = repository.PushReference(ctx, p.manifest.Descriptor, bytes.NewReader(p.manifest.content), tagOfVersion(p.Version))
	return err == nil, explainRegistry(repository, err)
}
