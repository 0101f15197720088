// Package helmrelease reads and deletes the Secrets in which Helm keeps a release.
package helmrelease

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/suggest"
)

// maxSize bounds a release once it is unpacked.
const maxSize = 128 << 20

// A Store is Helm's records of one release, a Secret for each revision.
type Store struct {
	Client          *kube.Client
	Namespace, Name string
}

// revisions lists the release's Secrets, oldest first, and the names of the namespace's other releases.
func (s Store) revisions(ctx context.Context) (own []metav1.PartialObjectMetadata, others []string, err error) {
	all, err := s.Client.Metadata(ctx, kube.Secrets, s.Namespace, metav1.ListOptions{LabelSelector: "owner=helm", FieldSelector: "type=helm.sh/release.v1"})
	for _, secret := range all {
		if name := secret.Labels["name"]; name == s.Name {
			own = append(own, secret)
		} else {
			others = append(others, name)
		}
	}
	slices.SortFunc(own, func(a, b metav1.PartialObjectMetadata) int { return cmp.Compare(numberOf(a), numberOf(b)) })
	return own, others, err
}

func numberOf(revision metav1.PartialObjectMetadata) int {
	number, _ := strconv.Atoi(revision.Labels["version"])
	return number
}

// Read returns the revision that is deployed, or the newest if none is.
func (s Store) Read(ctx context.Context) (*Release, error) {
	revisions, others, err := s.revisions(ctx)
	if err != nil {
		return nil, err
	}
	if len(revisions) == 0 {
		return nil, fmt.Errorf("the namespace %s has no Helm release %q%s", s.Namespace, s.Name, suggest.Hint(s.Name, others))
	}
	chosen := revisions[len(revisions)-1]
	for _, revision := range revisions {
		if revision.Labels["status"] == "deployed" {
			chosen = revision
		}
	}
	ref := kube.Secrets.Ref(s.Namespace, chosen.Name)
	secret, err := s.Client.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	stored, err := decode(kube.SecretData(secret)["release"])
	if err != nil {
		return nil, fmt.Errorf("%s holds no Helm release that planrun can read: %w", ref, err)
	}
	release := &Release{Name: s.Name, Namespace: s.Namespace, Chart: stored.Chart.Metadata.Name, Version: stored.Chart.Metadata.Version, Revision: numberOf(chosen)}
	release.Values, release.Withheld = stored.Config, withhold(stored.Config, stored.secretData())
	return release, nil
}

// Forget deletes the Secrets, oldest first, so that Helm has a whole release until the last. It returns their names.
func (s Store) Forget(ctx context.Context, dryRun bool) (deleted []string, err error) {
	revisions, _, err := s.revisions(ctx)
	for _, revision := range revisions {
		if !dryRun {
			options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &revision.UID}}
			if err := s.Client.Delete(ctx, kube.Secrets.Ref(s.Namespace, revision.Name), options); err != nil {
				return deleted, err
			}
		}
		deleted = append(deleted, revision.Name)
	}
	return deleted, err
}

// A storedRelease is the part of Helm's format that planrun reads.
type storedRelease struct {
	Chart struct {
		Metadata struct{ Name, Version string }
	}
	Config   map[string]any
	Manifest string
	Hooks    []struct{ Manifest string }
}

func decode(encoded []byte) (stored storedRelease, err error) {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encoded)))
	if err != nil {
		return stored, err
	}
	limited := &io.LimitedReader{R: unpacked, N: maxSize}
	decoder := json.NewDecoder(limited)
	decoder.UseNumber()
	if err = decoder.Decode(&stored); err != nil && limited.N == 0 {
		err = fmt.Errorf("it is larger than the limit of %d MiB", maxSize>>20)
	}
	return stored, err
}
