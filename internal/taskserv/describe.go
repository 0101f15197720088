package taskserv

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/values"
)

// maxFieldDepth ends the listing of a contract that contains itself.
const maxFieldDepth = 6

// A describer asks Nickel about the fields of a taskserv's values.
type describer struct {
	nickel *nickel.Program
	source nickel.Source
}

// A location is a field's path, and what it inherits from the records around it.
type location struct {
	path values.Path
	// seed is the path of the nearest record with no value. An empty record is put
	// there, so that its contract shows its fields.
	seed values.Path
	// underDefault says that a parent has the priority default, so the field is not fixed.
	underDefault bool
}

func (p location) field() []string { return append([]string{"taskserv"}, p.path...) }

func (d describer) job(seed values.Path) nickel.Job {
	data := map[string]any{}
	if seed != nil {
		data["taskserv"] = seed.Record(map[string]any{})
	}
	return nickel.Job{Function: "fun sources seed => std.array.first sources & seed", Sources: []nickel.Source{d.source}, Data: data}
}

func (d describer) query(ctx context.Context, at location) (nickel.Metadata, error) {
	return d.nickel.Query(ctx, d.job(at.seed), at.field())
}

func (d describer) describeAll(ctx context.Context, parent location, keys []string) ([]Field, error) {
	described := make([][]Field, len(keys))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1)
	if parent.path == nil {
		group.SetLimit(runtime.GOMAXPROCS(0))
	}
	for i, key := range slices.Sorted(slices.Values(keys)) {
		at := parent
		at.path = append(slices.Clip(parent.path), key)
		group.Go(func() (err error) {
			described[i], err = d.describe(ctx, at)
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(described...), err
}

func (d describer) describe(ctx context.Context, at location) ([]Field, error) {
	metadata, err := d.query(ctx, at)
	if lacksValue(err) {
		return d.describeDerived(ctx, at)
	}
	if err != nil || metadata.NotExported {
		return nil, err
	}
	field := Field{Path: at.path, Type: typeOf(metadata.Type, metadata.Contracts), Doc: metadata.Doc, Kind: Fixed}
	at.underDefault = at.underDefault || metadata.Priority == "default"
	switch {
	case metadata.Preview == "":
		field.Kind = Required
		if metadata.Optional {
			field.Kind = Optional
		}
		at.seed = at.path
		seeded, _ := d.query(ctx, at) // any contract but a record's refuses the seed
		metadata.Fields = seeded.Fields
	case at.underDefault:
		field.Kind = Default
	}
	if plainLiteral.MatchString(metadata.Preview) {
		field.HasValue = json.Unmarshal([]byte(metadata.Preview), &field.Value) == nil
	}
	if len(at.path) == maxFieldDepth || at.underDefault && strings.HasPrefix(field.Type, "{ _") {
		return d.evaluate(ctx, at, field)
	}

	inner, err := d.describeAll(ctx, at, metadata.Fields)
	if err != nil {
		return nil, err
	}
	// A record is listed as one value unless a field has its own type, doc or kind.
	if !slices.ContainsFunc(inner, func(f Field) bool { return f.Type != "" || f.Doc != "" || f.Kind != field.Kind }) {
		return d.evaluate(ctx, at, field)
	}
	if metadata.Preview != "" {
		field.Kind = Group
	}
	return append([]Field{field}, inner...), nil
}

func (d describer) describeDerived(ctx context.Context, at location) ([]Field, error) {
	outline, err := d.nickel.Outline(ctx, d.job(nil))
	for _, key := range at.field() {
		outline = outline.Fields[key]
	}
	return []Field{{Path: at.path, Type: typeOf(outline.Type, outline.Contracts), Doc: outline.Doc, Kind: Derived}}, err
}

// evaluate exports a field's value, since a query returns only a preview of it.
func (d describer) evaluate(ctx context.Context, at location, field Field) ([]Field, error) {
	if field.HasValue || field.Kind != Default && field.Kind != Fixed {
		return []Field{field}, nil
	}
	err := d.nickel.ExportField(ctx, d.job(at.seed), at.field(), &field.Value)
	field.HasValue = err == nil
	if lacksValue(err) {
		field.Kind, err = Derived, nil
	}
	return []Field{field}, err
}

// plainLiteral matches a whole value that reads the same in Nickel and in JSON.
var plainLiteral = regexp.MustCompile(`^(true|false|-?\d{1,6}|"[^\\"…]*"|\[ *\])$`)

func lacksValue(err error) bool {
	report, ok := errors.AsType[*nickel.Error](err)
	return ok && quotedAfter(report, "missing definition for") != ""
}

// recordLiteral matches from the first record contract on that names its fields.
var recordLiteral = regexp.MustCompile(`\{ [^_.].*`)

// typeOf puts a field's contracts on one line. A record contract's own text is
// left out, as is a function's: it is long, and its defaults may be secret.
func typeOf(static string, contracts []string) string {
	var parts []string
	for _, contract := range append([]string{static}, contracts...) {
		contract = strings.Join(strings.Fields(contract), " ")
		if short := recordLiteral.ReplaceAllString(contract, "{…}"); short != contract {
			contract = short + strings.Repeat(" }", strings.Count(short, "{")-strings.Count(short, "}"))
		}
		contract, _, _ = strings.Cut(contract, " ((fun ")
		contract, _, _ = strings.Cut(contract, " (fun ")
		// ts.Taskserv's own Name repeats the author's ts.Name.
		if contract != "" && !slices.ContainsFunc(parts, func(part string) bool { return strings.HasSuffix("."+part, "."+contract) }) {
			parts = append(parts, contract)
		}
	}
	return strings.Join(parts, " | ")
}
