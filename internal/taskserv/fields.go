package taskserv

import (
	"context"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/values"
)

// A Field is one of a taskserv's values, as its author declared it.
type Field struct {
	Path      values.Path
	Type, Doc string
	Kind      FieldKind
	// Value is that of a default or a fixed field. It may be secret.
	Value    any
	HasValue bool
}

// A FieldKind says whether a user must, may or cannot set a field.
type FieldKind string

// The kinds of field.
const (
	Required FieldKind = "required"
	Optional FieldKind = "optional"
	Default  FieldKind = "default"
	Fixed    FieldKind = "fixed"
	// Derived is computed from a required value.
	Derived FieldKind = "derived"
	// Group is a record whose own fields follow it.
	Group FieldKind = "group"
)

// Fields lists the values that a taskserv declares, in order, even if required ones
// are missing. Nickel describes one field at a time, so this is too slow for a run.
func (l Loader) Fields(ctx context.Context, folder *Folder) ([]Field, error) {
	d := describer{nickel: l.Nickel, source: folder.Source(ValuesFile)}
	root, err := d.nickel.Query(ctx, d.job(nil), []string{"taskserv"})
	if err != nil {
		return nil, err
	}
	if len(root.Fields) == 0 {
		return nil, fmt.Errorf("%s/%s must be a record with a record `taskserv` in it", folder.Path, ValuesFile)
	}
	fields, err := d.describeAll(ctx, location{}, root.Fields)
	// ts.Taskserv declares these for every taskserv. Hide them if the author has not set them.
	return slices.DeleteFunc(fields, func(f Field) bool {
		return f.Kind == Optional && (f.Path.String() == "credentials" || f.Path.String() == "outputs")
	}), err
}

// Fill returns the fields with the values that they have in this taskserv.
func (t *Taskserv) Fill(fields []Field) []Field {
	filled := make([]Field, len(fields))
	for i, field := range fields {
		// A record is shown by its own fields, where they follow.
		if i+1 == len(fields) || len(fields[i+1].Path) <= len(field.Path) {
			field.Value, field.HasValue = field.Path.In(t.Values)
		}
		filled[i] = field
	}
	return filled
}
