package validate

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/suggest"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
)

// checkNames looks up the action and the template of every step, even of one
// that these values skip.
func (v *validation) checkNames(loaded *taskserv.Taskserv, known engine.Actions, steps []engine.Step) error {
	var faults []error
	for i := range steps {
		step := &steps[i]
		if known[step.Action] == nil {
			hint := suggest.Hint(step.Action, slices.Sorted(maps.Keys(known)))
			faults = append(faults, &engine.StepError{Step: step, Err: fmt.Errorf("unknown action %q%s", step.Action, hint)})
		}
		if step.File != nil && loaded.SourceOf(step.File) == "" {
			template, err := v.folder.Template(step.File.Name)
			v.used[template] = true
			if err != nil {
				faults = append(faults, &engine.StepError{Step: step, Err: err})
			}
			faults = append(faults, v.folder.CheckSuffix(template))
		}
		faults = append(faults, v.checkNames(loaded, known, step.Pre), v.checkNames(loaded, known, step.Post))
	}
	return errors.Join(faults...)
}

// unusedTemplates reports the files that no step used. Values other than the test
// cases' may use one, so it also counts as used if the plan or a template names it.
func (v *validation) unusedTemplates() error {
	plan := nickelComment.ReplaceAllString(v.read(taskserv.PlanFile), "")
	files := v.folder.Templates()
	var sources strings.Builder
	for _, file := range files {
		if strings.HasSuffix(file, ".j2") {
			sources.WriteString(v.read(file))
		}
	}
	var faults []error
	for _, file := range files {
		base := path.Base(file)
		if v.used[file] || strings.HasPrefix(base, "_") || base == "README.md" {
			continue
		}
		stem, _, _ := strings.Cut(base, ".")
		if !quoted(taskserv.TemplateName(base), stem, base).MatchString(plan) && !quoted(base).MatchString(sources.String()) {
			faults = append(faults, fmt.Errorf("%s: no step or template uses it; add a step with file = %q, or remove it",
				path.Join(v.folder.Path, file), taskserv.TemplateName(file)))
		}
	}
	return errors.Join(faults...)
}

var nickelComment = regexp.MustCompile(`(?m)^\s*#.*$`)

// quoted matches a string literal that is one of the names, or a path to it.
func quoted(names ...string) *regexp.Regexp {
	for i, name := range names {
		names[i] = regexp.QuoteMeta(strings.ToValidUTF8(name, ""))
	}
	return regexp.MustCompile(`["'/](?:` + strings.Join(names, "|") + `)["']`)
}

// read returns nothing for a file that cannot be read: rendering reports that.
func (v *validation) read(name string) string {
	content, _ := text.Read(v.folder.Files, name)
	return string(text.Clean(content))
}
