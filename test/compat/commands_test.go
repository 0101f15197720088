//go:build compat

package compat

import (
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestReleasedCommandsAndFlagsStillExist(t *testing.T) {
	t.Parallel()
	p := &project{t: t, dir: t.TempDir(), kubeconfig: os.DevNull}
	before, now := p.usages(released, "planrun"), p.usages(current, "planrun")
	for _, sample := range []string{"planrun init --prune", "planrun up -f VALUE", "planrun cluster apply --file VALUE"} {
		if !before[sample] {
			t.Fatalf("reading the released help did not find `%s`", sample)
		}
	}
	if p.accepts("planrun list --no-such-flag") || p.accepts("planrun list --no-such-flag VALUE") {
		t.Fatal("a flag that never existed passes for one that works")
	}
	for _, usage := range slices.Sorted(maps.Keys(before)) {
		if !now[usage] && !p.accepts(usage) {
			t.Errorf("`%s` is gone", usage)
		}
	}
}

// accepts tries a flag that the help no longer lists, since the command has no use for it.
func (p *project) accepts(usage string) bool {
	usage, takesValue := strings.CutSuffix(usage, " VALUE")
	args := strings.Fields(usage)[1:]
	if !strings.HasPrefix(args[len(args)-1], "-") {
		return false
	}
	if !takesValue {
		args = append(args, "--help")
	}
	out, err := exec.CommandContext(p.t.Context(), current.program, args...).CombinedOutput()
	return takesValue && strings.Contains(string(out), "flag needs an argument") || !takesValue && err == nil
}

var (
	// helpEntry matches an indented line of a help text, up to its description.
	helpEntry = regexp.MustCompile(`^ +(\S.*?)  +\S`)
	// repeatable marks a flag that may be given more than once.
	repeatable = regexp.MustCompile(` \[ .* \]`)
)

// usages reads a command's help, and its subcommands', and returns a line for
// each name of each command and flag. A flag that takes a value ends in VALUE.
func (p *project) usages(v version, command string) map[string]bool {
	p.t.Helper()
	found := map[string]bool{}
	var section string
	for line := range strings.Lines(p.run(v.program, strings.TrimPrefix(command, "planrun")+" --help")) {
		if heading, ok := strings.CutSuffix(line, ":\n"); ok && !strings.HasPrefix(line, " ") {
			section = heading
		}
		entry := helpEntry.FindStringSubmatch(line)
		if entry == nil || section != "COMMANDS" && !strings.HasSuffix(section, "OPTIONS") {
			continue
		}
		for spelling := range strings.SplitSeq(repeatable.ReplaceAllString(entry[1], ""), ", ") {
			name, _, takesValue := strings.Cut(spelling, " ")
			usage := command + " " + name
			if takesValue {
				usage += " VALUE"
			}
			found[usage] = true
			if section == "COMMANDS" && name != "help" && name != "h" {
				maps.Copy(found, p.usages(v, usage))
			}
		}
	}
	return found
}
