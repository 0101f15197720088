package workspace

import (
	"maps"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/text"
)

// command returns a planrun command to suggest, with the environment and the inputs of this run.
func (f Fleet) command(words ...string) string {
	w := f.Workspace
	if w.Environment.Name != "" {
		words = append(words, "--env", w.Environment.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(w.inputs)) {
		if spelling := w.inputs[name].Spelling; spelling != "" {
			words = append(words, "--input", name+"="+spelling)
		} else if value, isText := w.inputs[name].Value.(string); isText {
			words = append(words, "--input", name+"="+value)
		}
	}
	for i, word := range words {
		words[i] = text.ShellWord(word)
	}
	return f.Deployer.Mask.Text("`" + f.Deployer.WithClusterFlags("planrun "+strings.Join(words, " ")) + "`")
}

// onService builds suggested commands that name @SERVICE, as a protected environment refuses
// those that name only the instance. It is nil for any other environment.
func (f Fleet) onService(name string) func(string, ...string) string {
	if !f.Workspace.Environment.Protected {
		return nil
	}
	return func(command string, args ...string) string {
		return f.command(append([]string{command, "@" + name}, args...)...)
	}
}
