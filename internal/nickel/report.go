package nickel

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

// An Error is Nickel's own report of what is wrong with the user's files.
type Error struct{ Report string }

func (e *Error) Error() string { return e.Report }

// explain turns a failed run into a user-facing error.
func (p *Program) explain(ctx context.Context, job Job, s *stage, report string, runErr error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	exit, ran := errors.AsType[*exec.ExitError](runErr)
	if !ran {
		return fmt.Errorf("running %s: %w", p.Path, runErr)
	}
	names := make([]string, len(job.Sources))
	for i, source := range job.Sources {
		names[i] = source.Path
	}
	switch files := strings.Join(names, ", "); {
	case !exit.Exited(), exit.ExitCode() == panicStatus && strings.Contains(report, "out of memory"):
		return fmt.Errorf("%s: evaluation passed the limit of %d MiB, %s or the stack's depth; look for endless recursion",
			files, maxMemory>>20, maxCPUTime)
	case exit.ExitCode() == panicStatus:
		return fmt.Errorf("%s: nickel crashed; one known cause is inf or nan in TOML", files)
	case s.encodingErr != nil && strings.Contains(report, "could not find import"):
		return errors.New(strings.TrimSpace(s.relabel(" " + s.encodingErr.Error())))
	}
	likely := likelySecrets(report, append(s.texts(), textsOf(job.Related)...), job.Data)
	shown := withoutExcerpts(s.relabel(strings.TrimSpace(report)), "<planrun>")
	if hint := hintFor(report); hint != "" {
		shown += "\n\nhint: " + hint
	}
	return &Error{Report: p.maskReport(shown, likely)}
}

// panicStatus is how a Rust program ends after a panic.
const panicStatus = 101

// relabel puts the names that the user knows in place of the stage's paths.
func (s *stage) relabel(report string) string {
	report = strings.NewReplacer(
		s.dir+"/disk", "",
		s.dir+"/embedded/", "catalogue/",
		s.dir+"/planrun.ncl", "<planrun>",
		s.dir+"/", "",
		s.dir, "planrun's schemas",
		dataPath, "<values>",
	).Replace(report)
	if here, err := os.Getwd(); err == nil && here != "/" {
		report = strings.ReplaceAll(report, " "+here+"/", " ")
	}
	return report
}

// WithoutData returns the report without its excerpts of the job's data, for data that is in a form of planrun's own.
func (e *Error) WithoutData() error { return &Error{Report: withoutExcerpts(e.Report, "<values>")} }

var excerpt = regexp.MustCompile(`(?m)^ *┌─ (<\w+>):.*\n(?:[ \d]*[│·].*(?:\n|\z))*`)

// withoutExcerpts drops those of a file that the user can neither see nor change.
func withoutExcerpts(report, file string) string {
	return strings.TrimRight(excerpt.ReplaceAllStringFunc(report, func(found string) string {
		if excerpt.FindStringSubmatch(found)[1] == file {
			return ""
		}
		return found
	}), " │\n")
}
