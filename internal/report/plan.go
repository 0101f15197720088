package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/secret"
)

// Plan returns the text of `planrun plan`. It is that of a [Golden] file, but
// hides the checksums if there is a secret that they could be of.
func Plan(plan *engine.Plan, mask *secret.Mask) ([]byte, error) {
	text, err := Golden(plan, mask)
	if mask.HasAny() {
		text = []byte(secret.HideChecksums(string(text)))
	}
	return text, err
}

// Golden returns the text of a golden file: every step in the order it runs, and each
// file where it is first used. The text is a YAML stream, with the steps in its comments.
func Golden(plan *engine.Plan, mask *secret.Mask) ([]byte, error) {
	var out bytes.Buffer
	fmt.Fprintf(&out, "# %s of %s in the namespace %s\n", plan.Operation, plan.Name, plan.Namespace)
	if len(plan.Steps) == 0 {
		out.WriteString("\n# no steps\n")
	}
	shownAt := map[*engine.File]string{}
	for step := range inOrder(plan.Steps) {
		fmt.Fprintf(&out, "\n# step %s: %s\n", step.Number, strings.Join(append([]string{step.Title()}, optionsOf(step, mask)...), ", "))
		switch {
		case step.File == nil:
		case step.Blank():
			out.WriteString("# skipped: the template is blank\n")
		case shownAt[step.File] != "":
			fmt.Fprintf(&out, "# the file is as in step %s\n", shownAt[step.File])
		default:
			shownAt[step.File] = step.Number
			if err := writeFile(&out, step.File, mask); err != nil {
				return nil, err
			}
		}
	}
	return out.Bytes(), nil
}

// inOrder is [engine.Plan.Active], with the blank steps too.
func inOrder(steps []engine.Step) iter.Seq[*engine.Step] {
	return func(yield func(*engine.Step) bool) { visit(steps, yield) }
}

func visit(steps []engine.Step, yield func(*engine.Step) bool) bool {
	for i := range steps {
		step := &steps[i]
		if !step.Blank() && !visit(step.Pre, yield) || !yield(step) || !step.Blank() && !visit(step.Post, yield) {
			return false
		}
	}
	return true
}

func optionsOf(step *engine.Step, mask *secret.Mask) []string {
	var options []string
	if step.ID != "" {
		options = append(options, "id "+step.ID)
	}
	if step.SkipIfExists {
		options = append(options, "skip_if_exists")
	}
	if step.Timeout != 0 {
		options = append(options, "timeout "+step.Timeout.String())
	}
	if step.Delay != 0 {
		options = append(options, "delay "+step.Delay.String())
	}
	if len(step.Params) > 0 {
		var params strings.Builder
		_ = Line(&params, mask.Value(step.Params)) // they came from JSON
		options = append(options, "params "+strings.TrimSpace(params.String()))
	}
	return options
}

func writeFile(out *bytes.Buffer, file *engine.File, mask *secret.Mask) error {
	if file.Documents == nil {
		for line := range strings.Lines(mask.Text(file.Text)) {
			out.WriteString(strings.TrimRight("# | "+line, " \n") + "\n")
		}
	}
	for _, document := range file.Documents {
		if err := Document(out, mask.Object(document.Content)); err != nil {
			return fmt.Errorf("%s:%d: %w", file.Path, document.Line, err)
		}
	}
	return nil
}

// Document writes one document of a YAML stream.
func Document(out io.Writer, content map[string]any) error {
	text, err := manifest.Marshal(content)
	if err == nil {
		_, err = fmt.Fprintf(out, "---\n%s", text)
	}
	return err
}

// PlanJSON writes a line for each step of the plan.
func PlanJSON(out io.Writer, plan *engine.Plan, mask *secret.Mask) error {
	type stepLine struct {
		Step         string           `json:"step"`
		ID           string           `json:"id,omitempty"`
		Action       string           `json:"action"`
		File         string           `json:"file,omitempty"`
		Blank        bool             `json:"blank,omitempty"`
		SkipIfExists bool             `json:"skip_if_exists,omitempty"`
		Delay        float64          `json:"delay,omitempty"`
		Timeout      float64          `json:"timeout,omitempty"`
		Params       map[string]any   `json:"params,omitempty"`
		Manifests    []map[string]any `json:"manifests,omitempty"`
	}
	for step := range inOrder(plan.Steps) {
		file := cmp.Or(step.File, &engine.File{})
		line := stepLine{
			Step: step.Number, ID: step.ID, Action: step.Action, File: file.Name, Blank: file.Blank,
			SkipIfExists: step.SkipIfExists, Delay: step.Delay.Seconds(), Timeout: step.Timeout.Seconds(),
		}
		line.Params, _ = mask.Value(step.Params).(map[string]any)
		for _, document := range file.Documents {
			shown := mask.Object(document.Content)
			if mask.HasAny() {
				shown = secret.WithoutChecksums(shown)
			}
			line.Manifests = append(line.Manifests, shown)
		}
		if err := Lines(out, "step", line); err != nil {
			return err
		}
	}
	return nil
}
