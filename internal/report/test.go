package report

import "strings"

// A Test is the result of one test case.
type Test struct {
	Taskserv string     `json:"taskserv"`
	Case     string     `json:"case"`
	Status   TestStatus `json:"status"`
	// Files are the golden files that did not match.
	Files []TestFile `json:"files,omitempty"`
	// Live lists the runs that passed in a sandbox.
	Live    []string `json:"live,omitempty"`
	Message string   `json:"message,omitempty"`
}

// A TestStatus is how a test case ended.
type TestStatus string

// The statuses of a test case.
const (
	TestPassed  TestStatus = "ok"
	TestUpdated TestStatus = "updated"
	TestFailed  TestStatus = "failed"
)

// A TestFile is a golden file that did not match its plan.
type TestFile struct {
	Path string `json:"path"`
	// Change is "missing", "stale" or "different".
	Change  string `json:"change"`
	Diff    string `json:"diff,omitempty"`
	Updated bool   `json:"updated,omitempty"`
}

// Print prints the result for people, or as a line of JSON.
func (t Test) Print(out Stream, asJSON bool) {
	if asJSON {
		_ = Lines(out, "test", t)
		return
	}
	style := map[TestStatus]Style{TestPassed: Green, TestUpdated: Yellow, TestFailed: Red}[t.Status]
	line := out.Paint(style, string(t.Status)) + " " + t.Taskserv + "/" + t.Case
	if len(t.Live) > 0 {
		line += " (live: " + strings.Join(t.Live, ", ") + ")"
	}
	out.Linef("%s", line)
	for _, file := range t.Files {
		switch {
		case file.Updated && file.Change == "stale":
			out.Linef("  removed %s", file.Path)
		case file.Updated:
			out.Linef("  wrote %s", file.Path)
		case file.Diff == "":
			out.Linef("  %s is %s", file.Path, file.Change)
		default:
			out.Diff(file.Diff)
		}
	}
	for line := range strings.Lines(Printable(t.Message)) {
		out.Linef("  %s", strings.TrimSuffix(line, "\n"))
	}
	if t.Status == TestFailed && len(t.Files) > 0 && t.Message == "" {
		out.Linef("  if the plans are right, `planrun test --update` records them")
	}
}
