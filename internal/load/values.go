package load

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/internal/values"
)

// An Assignment sets one value, as --set and --set-string do.
type Assignment struct {
	// Text is KEY=VALUE. VALUE is JSON if it parses, and otherwise text.
	Text string
	// IsString takes VALUE as text, whatever it looks like.
	IsString bool
}

// HasValues reports whether the options set any value.
func (o Options) HasValues() bool {
	return len(o.ValuesFiles)+len(o.Values)+len(o.Set) > 0 || o.Namespace != ""
}

// Gather reads the values that the options give a taskserv. Later ones win.
func (l *Loader) Gather(ctx context.Context, program *nickel.Program, folder *taskserv.Folder) (values.Set, error) {
	return l.gather(ctx, program, taskserv.Request{Folder: folder})
}

func (l *Loader) gather(ctx context.Context, program *nickel.Program, request taskserv.Request) (set values.Set, err error) {
	// A taskserv says which of its values are secrets. A chart does not, and its namespace is no value.
	var declarations []nickel.Source
	if request.Source == nil {
		declarations = append(declarations, request.Folder.Source(taskserv.ValuesFile))
	}
	for _, path := range l.ValuesFiles {
		layer, err := l.read(ctx, program, path, declarations)
		if err != nil {
			return set, err
		}
		set = set.Then(layer)
	}
	if len(l.Values) > 0 {
		// A program's values may be of any Go type that JSON can encode.
		var record map[string]any
		encoded, err := json.Marshal(l.Values)
		if err = cmp.Or(err, kjson.Unmarshal(encoded, &record)); err != nil {
			return set, fmt.Errorf("the values: %w", err)
		}
		set = set.With("the values", record)
	}
	for _, assignment := range l.Set {
		with := set.WithFlag
		if assignment.IsString {
			with = set.WithStringFlag
		}
		if set, err = with(assignment.Text); err != nil {
			return set, err
		}
	}
	if l.Namespace != "" && request.Source == nil {
		set = set.With("-n", map[string]any{"namespace": l.Namespace})
	}
	return set, nil
}

func (l *Loader) read(ctx context.Context, program *nickel.Program, path string, declarations []nickel.Source) (values.Set, error) {
	if set, read := l.streams[path]; read {
		return set, nil
	}
	if !text.IsStream(path) {
		return values.Set{}.WithFile(ctx, program, nickel.Source{Path: path}, declarations...)
	}
	set, err := values.FromStream(ctx, path)
	if err == nil {
		l.streams[path] = set
	}
	return set, err
}
