package taskserv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/patch"
	"github.com/planrun/planrun/internal/source"
)

// A SourceSpec declares a chart, a kustomization or plain manifests, as a service of
// planrun.ncl or as one of a plan's sources.
type SourceSpec struct {
	Chart     *source.Location `json:"chart,omitempty"`
	Kustomize *source.Location `json:"kustomize,omitempty"`
	Manifests *source.Location `json:"manifests,omitempty"`
	// Name is a chart's release name, if that is not the instance's.
	Name string `json:"name,omitempty"`
	// Values are a chart's own.
	Values map[string]any `json:"values,omitempty"`
	patch.Set
}

// locations returns those of the three that are set.
func (s SourceSpec) locations() (set []source.Source) {
	for kind, location := range map[source.Kind]*source.Location{source.Chart: s.Chart, source.Kustomize: s.Kustomize, source.Manifests: s.Manifests} {
		if location != nil {
			set = append(set, source.Source{Kind: kind, Location: *location})
		}
	}
	return set
}

// source returns the location of a spec that has passed [SourceSpec.CheckSource].
func (s SourceSpec) source() source.Source { return s.locations()[0] }

// CheckSource finds the faults that show without reading the source.
func (s SourceSpec) CheckSource() error {
	if len(s.locations()) != 1 {
		return errors.New("it needs exactly one of `chart`, `kustomize` and `manifests`")
	}
	declared := s.source()
	if declared.Kind != source.Chart && len(s.Values) > 0 {
		return fmt.Errorf("only a chart takes values; use `patches` to change the objects of `%s`", declared.Kind)
	}
	if err := declared.Check(declared.Kind); err != nil {
		return fmt.Errorf("%s: %w", declared.Kind, err)
	}
	return s.Check()
}

// loadSources evaluates a plan's `sources`, if a step names one. A plan whose steps
// name none may use that field for anything.
func (l Loader) loadSources(ctx context.Context, t *Taskserv, q query) error {
	used := false
	for _, exported := range t.operations {
		if bytes.Contains(exported, []byte(`"source"`)) {
			_, sourced, _ := decodeSteps(exported) // planning the operation reports a fault
			used = used || len(sourced) > 0
		}
	}
	if !used {
		return nil
	}
	return l.readSources(ctx, t, q)
}

// Sources is [Taskserv.Sources] for an incomplete request. It evaluates nothing else.
func (l Loader) Sources(ctx context.Context, request Request) ([]source.Source, error) {
	if request.Source != nil {
		return request.Source.locations(), nil
	}
	request.Values = request.Values.Public()
	t := &Taskserv{Folder: request.Folder, confined: request.isConfined()}
	if err := l.forService(request).readSources(ctx, t, request.query("sources")); err != nil {
		return nil, cmp.Or(context.Cause(ctx), request.Incomplete, err)
	}
	return t.Sources(), nil
}

func (l Loader) readSources(ctx context.Context, t *Taskserv, q query) error {
	q.Want = "sources"
	answers, err := l.evaluate(ctx, q)
	if err != nil {
		return err
	}
	if err := decodeStrictly(answers[0].Sources, &t.specs); err != nil {
		return fmt.Errorf("%s/%s: sources: %s", t.Folder.Path, PlanFile, strings.TrimPrefix(err.Error(), "json: "))
	}
	for _, name := range slices.Sorted(maps.Keys(t.specs)) {
		err := t.specs[name].CheckSource()
		if err == nil {
			err = t.checkTrustOf(t.specs[name].source())
		}
		if !ValidName(strings.ReplaceAll(name, "_", "-")) {
			err = errors.New("a source's name is lower-case letters, digits and inner dashes")
		}
		if err != nil {
			return fmt.Errorf("%s/%s: sources.%s: %w", t.Folder.Path, PlanFile, name, err)
		}
	}
	return nil
}
