package values

import (
	"context"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/sops"
)

// WithSOPS returns the set with a SOPS file on top. Its values are placeholders until [Set.Decrypt].
func (s Set) WithSOPS(file *sops.File) (Set, error) {
	return s.withDecoded(layer{source: file.Path, text: file.Text, secret: true, sealed: file}, file.Placeholders())
}

// Decrypt returns the set with the real values of its SOPS files.
func (s Set) Decrypt(ctx context.Context) (Set, error) {
	layers := slices.Clone(s.layers)
	for i, l := range layers {
		if l.sealed == nil {
			continue
		}
		record, err := l.sealed.Decrypt(ctx)
		if err != nil {
			return s, err
		}
		if err := check(record, 0); err != nil {
			return s, fmt.Errorf("%s: %w", l.source, err)
		}
		layers[i].record, layers[i].sealed = record, nil
	}
	return Set{layers: layers}, nil
}

// Secret returns the part of the set that comes from SOPS files.
func (s Set) Secret() Set { return s.only(func(l layer) bool { return l.secret }) }

// Public returns the rest of it.
func (s Set) Public() Set { return s.only(func(l layer) bool { return !l.secret }) }

// Placeholders returns the part of the set that has yet to be decrypted.
func (s Set) Placeholders() Set { return s.only(func(l layer) bool { return l.sealed != nil }) }

// Sources names the files and flags that the set was made of.
func (s Set) Sources() (sources []string) {
	for _, l := range s.layers {
		sources = append(sources, l.source)
	}
	return sources
}

func (s Set) only(wanted func(layer) bool) Set {
	return Set{layers: slices.DeleteFunc(slices.Clone(s.layers), func(l layer) bool { return !wanted(l) })}
}
