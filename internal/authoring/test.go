package authoring

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/golden"
	"github.com/planrun/planrun/internal/rehearsal"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/taskserv"
)

// liveFailAfter is short because nothing in a sandbox gets better with time.
const liveFailAfter = 10 * time.Second

// Cases lists the test cases of the folders. With update, they must be ones that can be written to.
func Cases(folders []*taskserv.Folder, update bool) ([]taskserv.Case, error) {
	var all []taskserv.Case
	for _, folder := range folders {
		cases, err := folder.Cases()
		switch {
		case err != nil:
			return nil, err
		case update && folder.Dir == "":
			return nil, fmt.Errorf("%s is built in; `planrun new NAME --from %[1]s` makes a copy to change", folder.Name)
		case len(cases) == 0:
			// It fails for want of golden files, and --update writes them.
			cases = []taskserv.Case{{Folder: folder, Name: "default"}}
		}
		all = append(all, cases...)
	}
	return all, nil
}

// Test compares a case's plans with its golden files, or with update rewrites those.
func Test(ctx context.Context, evaluator taskserv.Loader, c taskserv.Case, update bool) report.Test {
	result := report.Test{Taskserv: c.Folder.Name, Case: c.Name, Status: report.TestPassed}
	files, err := golden.Files(ctx, evaluator, c)
	for _, file := range files {
		if file.Matches() || err != nil {
			continue
		}
		mismatch := report.TestFile{Path: file.Path(), Change: file.Change()}
		if update {
			err = file.Update()
			result.Status, mismatch.Updated = report.TestUpdated, err == nil
		} else {
			result.Status, mismatch.Diff = report.TestFailed, file.Diff()
		}
		result.Files = append(result.Files, mismatch)
	}
	if err != nil {
		result.Status, result.Message = report.TestFailed, err.Error()
	}
	return result
}

// TestLive runs a case in a sandbox, and adds the outcome to its result. timeout bounds each step.
func TestLive(ctx context.Context, evaluator taskserv.Loader, c taskserv.Case, timeout time.Duration, result *report.Test) {
	options := deploy.Options{Timeout: timeout, LockTimeout: deploy.DefaultLockTimeout}
	options.FailAfter = liveFailAfter
	err := rehearsal.Run(ctx, evaluator, c, options, func(stage string) { result.Live = append(result.Live, stage) })
	if errors.Is(err, rehearsal.ErrNeedsHosts) {
		result.Message = "not run live: " + err.Error()
	} else if err != nil {
		result.Status, result.Message = report.TestFailed, err.Error()
	}
}
