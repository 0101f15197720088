package taskserv

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/patch"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/source"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/values"
	"github.com/planrun/planrun/templates"
)

//go:embed driver.ncl
var driver string

// A Loader evaluates taskservs.
type Loader struct {
	Nickel *nickel.Program
	// Mask masks the whole output of a program, errors from the loader included.
	// It must be the mask that Nickel was given. It learns all that each
	// [Taskserv.Mask] learns, then or later, and passes none of that on to another.
	// Whatever is decided or stored for one service must use that service's own.
	Mask *secret.Mask
	// Store finds sources, and KubeVersion is what their charts are told offline.
	Store       *source.Store
	KubeVersion string
	Decryption  Decryption
	// Shared, if set, has the templates that taskservs may import as lib/NAME.
	Shared *templates.Renderer
}

// Apart returns a loader with a new mask, for work whose output must not depend
// on what was evaluated before.
func (l Loader) Apart() Loader { return l.withMask(&secret.Mask{}) }

// forService returns a loader whose mask is to be the request's own.
func (l Loader) forService(request Request) Loader {
	mask := l.Mask.Child(request.Values.Record())
	mask.AddValue(request.Values.Secret().Record())
	return l.withMask(mask)
}

func (l Loader) withMask(mask *secret.Mask) Loader {
	l.Nickel, l.Mask = l.Nickel.WithMask(mask), mask
	return l
}

// A Request is a taskserv and the values to give it.
type Request struct {
	Folder *Folder
	Values values.Set
	// Patches change all of its objects.
	Patches patch.Set
	// Trusted lets a remote taskserv act beyond the cluster.
	Trusted bool
	// WorkspaceDir is the folder of planrun.ncl, if that gave the values.
	WorkspaceDir string
	// Incomplete says why some of the Values are only placeholders. Such a request cannot be loaded, but may be identified.
	Incomplete error

	// A service that is only a Source has no files. Its Folder is that of planrun.ncl, and its Values are the chart's.
	Source          *SourceSpec
	Name, Namespace string
	Outputs         map[string]any
}

// A query is what driver.ncl is asked, and an answer is what it returns.
type (
	query struct {
		folder *Folder

		Want    string         `json:"want"` // "all", "instance", "sources", or the "fields" or "value" at Path
		Sources []int          `json:"sources"`
		Values  map[string]any `json:"values"`
		Tags    map[string]any `json:"tags"`
		Path    values.Path    `json:"path,omitempty"`
	}
	answer struct {
		Lacks    string                     `json:"lacks"`
		Declared []string                   `json:"declared"`
		Value    any                        `json:"value"`
		Sources  json.RawMessage            `json:"sources"`
		Taskserv map[string]any             `json:"taskserv"`
		Plan     map[string]json.RawMessage `json:"manifest_plan"`
	}
)

func (r Request) query(want string) query {
	return query{folder: r.Folder, Want: want, Values: r.Values.Record(), Tags: map[string]any{}}
}

// Load evaluates one taskserv.
func (l Loader) Load(ctx context.Context, request Request) (*Taskserv, error) {
	if request.Incomplete != nil {
		return nil, request.Incomplete
	}
	request, err := l.decrypt(ctx, request)
	if err != nil {
		return nil, err
	}
	return l.loadDecrypted(ctx, request)
}

func (l Loader) loadDecrypted(ctx context.Context, request Request) (*Taskserv, error) {
	return l.forService(request).load(ctx, request, request.query("all"))
}

// Identify evaluates only a taskserv's name and namespace, so that it needs
// none of the other required values, nor a key, nor a valid plan.
func (l Loader) Identify(ctx context.Context, request Request) (*Taskserv, error) {
	request.Values = request.Values.Public()
	t, err := l.forService(request).load(ctx, request, request.query("instance"))
	if err != nil && ctx.Err() == nil {
		return nil, cmp.Or(request.Incomplete, err)
	}
	return t, err
}

func (l Loader) load(ctx context.Context, request Request, q query) (*Taskserv, error) {
	if request.Source != nil {
		return l.ofSource(request)
	}
	answers, err := l.evaluate(ctx, q)
	if err == nil {
		return l.finishLoad(ctx, request, q, answers[0])
	}
	report, isReport := errors.AsType[*nickel.Error](err)
	if !isReport {
		return nil, err
	}
	if retry, ok := q.withEnumTags(report); ok {
		return l.load(ctx, request, retry)
	}
	return nil, l.explain(ctx, request, q, report)
}

func (l Loader) evaluate(ctx context.Context, queries ...query) ([]answer, error) {
	job := nickel.Job{Function: driver, Data: queries}
	for i, q := range queries {
		names := []string{ValuesFile, PlanFile}
		if q.Want == "instance" {
			names = names[:1]
		}
		queries[i].Sources = nil
		for _, name := range names {
			source := q.folder.Source(name)
			index := slices.IndexFunc(job.Sources, func(s nickel.Source) bool { return s == source })
			if index < 0 {
				index, job.Sources = len(job.Sources), append(job.Sources, source)
			}
			queries[i].Sources = append(queries[i].Sources, index)
		}
	}
	var answers []answer
	err := l.Nickel.Export(ctx, job, &answers)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s: %s must be a record", queries[0].folder.Path, mismatch.Field)
	}
	return answers, err
}

// finishLoad checks what no contract can, and makes a Taskserv of the answer.
func (l Loader) finishLoad(ctx context.Context, request Request, q query, a answer) (*Taskserv, error) {
	if a.Lacks != "" {
		return nil, fmt.Errorf("%s/%s.ncl must be a record with a record `%[2]s` in it", request.Folder.Path, a.Lacks)
	}
	if a.Declared != nil {
		var faults []error
		for _, key := range slices.Sorted(maps.Keys(q.Values)) {
			if !slices.Contains(a.Declared, key) {
				faults = append(faults, unknownValue(request, values.Path{key}, a.Declared))
			}
		}
		return nil, errors.Join(faults...)
	}
	if err := l.checkFixedValues(ctx, request, q, a); err != nil {
		return nil, err
	}
	if err := l.checkCoercedValues(ctx, request, q); err != nil {
		return nil, err
	}
	t, err := l.newTaskserv(request, a)
	if err == nil {
		err = l.loadSources(ctx, t, q)
	}
	return t, err
}

func unknownValue(request Request, path values.Path, declared []string) error {
	return fmt.Errorf("%s: %s has no value %q%s",
		request.Values.Origin(path), request.Folder.Name, path.String(), suggest.Hint(path[len(path)-1], declared))
}

// decodeStrictly decodes a part of an answer. It keeps numbers exact, and refuses unknown fields.
func decodeStrictly(exported json.RawMessage, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(exported))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	return decoder.Decode(into)
}
