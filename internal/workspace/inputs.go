package workspace

import (
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/manifest/scalar"
	"github.com/planrun/planrun/internal/values"
)

// An Input is what the user gave for one of the inputs of planrun.ncl.
type Input struct {
	// Origin is the flag, or the file and line.
	Origin string
	// Value is what it means as JSON or YAML. Spelling is how it was written, if that is not text already.
	Value    any
	Spelling string
}

// A reading is one way to take an input. The first that the input's contract accepts is used.
type reading struct {
	Value any  `json:"value"`
	IsTag bool `json:"is_tag"`
	// LikeDefault passes the reading over if the input has a default of another type.
	LikeDefault bool `json:"like_default"`
}

// readings lists the ways to take the input. Text comes first if parsing would change it, as from 1.10 to 1.1.
func (i Input) readings() []reading {
	if _, isText := i.Value.(string); isText {
		return []reading{{Value: i.Value}, {Value: i.Value, IsTag: true}}
	}
	if i.Spelling == "" {
		return []reading{{Value: i.Value}}
	}
	readings := []reading{{Value: i.Value}, {Value: i.Spelling}}
	if scalar.LosesSpelling(i.Spelling) {
		slices.Reverse(readings)
	}
	readings[0].LikeDefault = true
	return readings
}

// An UnsetError says that a field of planrun.ncl uses an input that was not given.
type UnsetError struct {
	file, input string
	field       values.Path
}

func (e *UnsetError) Error() string {
	return fmt.Sprintf("%s: %s needs the input %q: give it with --input %[3]s=VALUE, or --inputs FILE", e.file, e.field, e.input)
}

// unset lists the fields that could not be evaluated. Only a command that needs one fails.
type unset []*UnsetError

// at returns the first that is at, under or above one of the paths.
func (u unset) at(paths ...values.Path) error {
	for _, e := range u {
		for _, path := range paths {
			if n := min(len(path), len(e.field)); slices.Equal(path[:n], e.field[:n]) {
				return e
			}
		}
	}
	return nil
}

// placeholder stands for a value that lacks an input. No name or namespace can hold it.
const placeholder = "⟦unset⟧"

// placeholders marks the values under a field that are unset, so that no default takes their place.
func (u unset) placeholders(set values.Set, field values.Path) values.Set {
	for _, e := range u {
		if len(e.field) > len(field) && slices.Equal(e.field[:len(field)], field) {
			set = set.With(e.file, e.field[len(field):].Record(placeholder))
		}
	}
	return set
}
