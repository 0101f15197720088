package nickel

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"time"

	"github.com/planrun/planrun/internal/text"
)

// Limits on one evaluation. A real one takes a few hundredths of a second and
// some 20 MiB.
const (
	maxMemory   = 1 << 30
	maxCPUTime  = 10 * time.Second
	maxWallTime = time.Minute
)

// A Job is one evaluation.
type Job struct {
	// Function is Nickel source for a function of two arguments: the array of
	// the Sources' values, and Data. Its result is exported.
	Function string
	Sources  []Source
	// Data reaches Nickel as JSON on standard input, never as source text.
	Data any
	// Related files are not evaluated. They are searched for fields under the
	// Secret contract, so that an error report can mask those fields' values.
	Related []Source
	// Note, if set, is given each text that the schemas trace after [noteTrace].
	Note func(string)
}

// Export evaluates the job and decodes its result, with numbers as [json.Number].
func (p *Program) Export(ctx context.Context, job Job, result any) error {
	return p.evaluate(ctx, job, result, "export")
}

// evaluate runs one of nickel's commands on the job, and decodes the JSON that it prints.
func (p *Program) evaluate(ctx context.Context, job Job, result any, command ...string) error {
	go p.version() //nolint:errcheck // overlaps with the evaluation; the result is read below

	s, err := newStage()
	if err != nil {
		return err
	}
	defer s.remove()
	main, err := s.program(job)
	if err != nil {
		return err
	}
	// One value a line keeps a report's excerpt to the value that is at fault.
	data, err := json.MarshalIndent(job.Data, "", " ")
	if err != nil {
		return err
	}

	stdout, stderr, runErr := p.run(ctx, append(command, "--format=json", "--color=never", "--import-path="+s.dir, main), data)
	if _, err := p.version(); err != nil {
		return err
	}
	report := takeTraces(takeTraces(stderr, secretTrace, p.maskTraced), noteTrace, job.Note)
	if runErr != nil {
		return p.explain(ctx, job, s, report, runErr)
	}
	decoder := json.NewDecoder(bytes.NewReader(stdout))
	decoder.UseNumber()
	return decoder.Decode(result)
}

const noteTrace = "std.trace: planrun-note "

// takeTraces passes the rest of each line that starts with prefix to take, if that is set. It returns the other lines.
func takeTraces(stderr, prefix string, take func(string)) string {
	var others strings.Builder
	for line := range strings.Lines(stderr) {
		if traced, found := strings.CutPrefix(line, prefix); !found {
			others.WriteString(line)
		} else if take != nil {
			take(strings.TrimSpace(traced))
		}
	}
	return others.String()
}

func (p *Program) run(ctx context.Context, args []string, stdin []byte) (stdout []byte, stderr string, err error) {
	ctx, cancel := context.WithTimeout(ctx, maxWallTime)
	defer cancel()
	var out bytes.Buffer
	report := text.Tail{Keep: 8 << 20}
	cmd := exec.CommandContext(ctx, p.Path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &out, &report
	// A Rust program that runs out of memory can hang while it prints a backtrace.
	cmd.Env = append(cmd.Environ(), "RUST_BACKTRACE=0")
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return nil, "", err
	}
	limitResources(ctx, cmd.Process)
	err = cmd.Wait()
	return out.Bytes(), report.String(), err
}

// Quote makes a Nickel string literal.
func Quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%{", `\%{`, "\n", `\n`, "\r", `\r`).Replace(text) + `"`
}
