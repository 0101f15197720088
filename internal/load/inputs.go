package load

import (
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/values"
	"github.com/planrun/planrun/internal/workspace"
)

// inputs reads what the options give planrun.ncl. Later files win, and single inputs over files.
func (l *Loader) inputs(ctx context.Context, program *nickel.Program) (map[string]workspace.Input, error) {
	var set values.Set
	for _, path := range l.InputsFiles {
		layer, err := l.read(ctx, program, path, nil)
		if err != nil {
			return nil, err
		}
		set = set.Then(layer)
	}
	inputs := map[string]workspace.Input{}
	for name, value := range set.Record() {
		inputs[name] = workspace.Input{Origin: set.Origin(values.Path{name}), Value: value, Spelling: set.Spelling(name)}
	}
	for name, text := range l.Inputs {
		if !utf8.ValidString(name + text) {
			return nil, fmt.Errorf("--input %q is not UTF-8", name)
		}
		inputs[name] = workspace.Input{Origin: "--input " + name, Value: values.Guess(text), Spelling: text}
	}
	return inputs, nil
}
