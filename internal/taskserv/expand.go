package taskserv

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/chart"
	"github.com/planrun/planrun/internal/patch"
)

// An expansion says how the steps that name a source become ordinary ones.
type expansion struct {
	// cluster is what charts are rendered for. It is nil offline.
	cluster chart.Cluster
	// required is the operation whose render must succeed. Until it is installed, a
	// chart may refuse an upgrade, so other operations fall back on the output that did render.
	required string
	// outline renders no chart, and lets its digest stand for it.
	outline bool
	// flat makes one apply of all that an install would create, hooks included.
	flat bool

	// These are filled in as steps are expanded.
	outlined, standIns bool
	contents           map[string]*content
	faults             map[string]error
}

// A content is a source as rendered and patched.
type content struct {
	*chart.Rendering
	name, shown string
	files       map[fileKey]*engine.File
}

type fileKey struct {
	output *chart.Output
	part   string
}

// expand returns the steps with each one that names a source replaced.
func (t *Taskserv) expand(ctx context.Context, e *expansion, operation string, steps []engine.Step, sourced map[*engine.File]bool) (expanded []engine.Step, err error) {
	for _, step := range steps {
		var preErr, postErr error
		step.Pre, preErr = t.expand(ctx, e, operation, step.Pre, sourced)
		step.Post, postErr = t.expand(ctx, e, operation, step.Post, sourced)
		if err := cmp.Or(preErr, postErr); err != nil {
			return nil, err
		}
		if !sourced[step.File] {
			expanded = append(expanded, step)
			continue
		}
		parts, err := t.stepsOf(ctx, e, operation, step)
		if err != nil {
			return nil, err
		}
		for i := range parts {
			parts[i].Timeout = step.Timeout
		}
		if last := len(parts) - 1; last >= 0 {
			parts[0].Pre, parts[last].Post, parts[last].ID, parts[last].Delay = step.Pre, step.Post, step.ID, step.Delay
		} else {
			parts = slices.Concat(step.Pre, step.Post)
		}
		expanded = append(expanded, parts...)
	}
	return expanded, nil
}

func (t *Taskserv) stepsOf(ctx context.Context, e *expansion, operation string, step engine.Step) ([]engine.Step, error) {
	name := step.File.Name
	opened, err := t.open(ctx, name)
	if err != nil {
		return nil, err
	}
	if opened.release != nil && e.outline {
		e.outlined = true
		inputs, _ := json.Marshal([]any{step.Action, step.SkipIfExists, step.Params, opened.release.Chart.Digest, opened.spec.Name, opened.spec.Set, t.patcher.Set})
		return []engine.Step{{Action: "chart.notes", File: &engine.File{Name: name, Text: string(inputs)}}}, nil
	}
	if e.contents[name] == nil && e.faults[name] == nil {
		e.contents[name], e.faults[name] = t.renderSource(ctx, e, name, opened)
	}
	if e.faults[name] != nil {
		return nil, e.faults[name]
	}
	c := e.contents[name]
	e.standIns = e.standIns || c.HasStandIns
	output, other, event := c.Upgrade, c.Install, "upgrade"
	fault := c.UpgradeErr
	if operation == bundle.Init || e.flat {
		output, other, event, fault = c.Install, c.Upgrade, "install", c.InstallErr
	}
	if output == nil && operation == e.required {
		return nil, fmt.Errorf("%s: %w", c.shown, fault)
	}
	b := stepBuilder{content: c, output: cmp.Or(output, other)}

	switch effects := actions.Builtin().Effects(&engine.Plan{}, &step); {
	case e.flat && opened.release == nil:
		b.add(step, "", b.output.Objects) // a repeated object is a fault, for the step's check to find
	case e.flat:
		b.add(step, "", distinct(b.output.All()))
	case effects.Transient:
		b.hooks("test")
	case effects.Creates && !effects.OneTime:
		b.deploy(step, event, t.Instance())
	case effects.Deletes:
		b.uninstall(step, t.Namespace)
	case effects.Restarts || effects.Waits || effects.Scales:
		b.add(step, "workloads", only(b.output.Objects, isWorkload))
	default:
		b.add(step, "", b.output.Objects)
	}
	return b.steps, nil
}

// renderSource renders a source, patches its objects, and masks its Secrets.
func (t *Taskserv) renderSource(ctx context.Context, e *expansion, name string, opened *openSource) (*content, error) {
	rendering := &chart.Rendering{Install: opened.output, Upgrade: opened.output}
	if opened.release != nil {
		shared, err := opened.release.Render(ctx, e.cluster)
		if err != nil {
			return nil, err
		}
		*rendering = *shared
	}
	own := patch.Patcher{Set: opened.spec.Set, Namespace: t.Namespace}
	patched := map[*chart.Output]*chart.Output{nil: nil}
	for _, output := range []*chart.Output{rendering.Install, rendering.Upgrade} {
		if _, done := patched[output]; done {
			continue
		}
		copied := *output
		for _, documents := range []*[]engine.Document{&copied.CRDs, &copied.Objects, &copied.Hooks} {
			for _, patcher := range []*patch.Patcher{&own, &t.patcher} {
				var err error
				if *documents, err = patcher.Apply(*documents); err != nil {
					return nil, err
				}
			}
			for _, document := range *documents {
				t.Mask.AddObject(document.Content)
			}
		}
		patched[output] = &copied
	}
	rendering.Install, rendering.Upgrade = patched[rendering.Install], patched[rendering.Upgrade]
	return &content{Rendering: rendering, name: name, shown: opened.shown, files: map[fileKey]*engine.File{}}, own.RequireMatches()
}
