// Package golden compares a test case's plans with the files that record them.
package golden

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/report"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
)

const suffix = ".golden"

// A File is one golden file of a case, and the text that belongs in it.
type File struct {
	Case taskserv.Case
	Name string
	// Recorded is empty if there is no such file, and Planned if there is no such operation.
	Recorded, Planned string

	mask *secret.Mask
}

// Files plans every operation of a case, and reads its golden files. Neither
// the plans nor the error hold any of the case's secrets.
func Files(ctx context.Context, loader taskserv.Loader, c taskserv.Case) ([]File, error) {
	loader = loader.Apart()
	files, err := planned(ctx, loader, c)
	if err != nil {
		return nil, loader.Mask.Error(err)
	}
	entries, _ := fs.ReadDir(c.Folder.Files, c.File("")) // the first case has no folder yet
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, suffix) || strings.HasPrefix(name, ".") {
			continue
		}
		content, err := text.Read(c.Folder.Files, c.File(name))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Folder.Path, err)
		}
		i := slices.IndexFunc(files, func(f File) bool { return f.Name == name })
		if i < 0 {
			i, files = len(files), append(files, File{Case: c, Name: name, mask: loader.Mask})
		}
		files[i].Recorded = withFinalNewline(text.Clean(content))
	}
	return files, nil
}

func planned(ctx context.Context, loader taskserv.Loader, c taskserv.Case) ([]File, error) {
	loaded, err := loader.LoadCase(ctx, c)
	if err != nil {
		return nil, err
	}
	// All are rendered before any is printed, so that the mask knows every secret.
	var plans []*engine.Plan
	for _, operation := range loaded.Operations() {
		plan, err := loaded.Plan(ctx, operation)
		if err == nil {
			err = actions.For(plan).Check(plan)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", operation, err)
		}
		plans = append(plans, plan)
	}
	files := make([]File, len(plans))
	for i, plan := range plans {
		if name := plan.Operation + suffix; name[0] == '.' || strings.Contains(name, "/") {
			return nil, fmt.Errorf("the operation %q cannot name a file; rename it", plan.Operation)
		}
		content, err := report.Golden(plan, loader.Mask)
		if err != nil {
			return nil, err
		}
		files[i] = File{Case: c, Name: plan.Operation + suffix, Planned: withFinalNewline(content), mask: loader.Mask}
	}
	return files, nil
}

// withFinalNewline ends text with one line end, however many an editor left.
func withFinalNewline(content []byte) string { return string(bytes.TrimRight(content, "\n")) + "\n" }

// Path is the file's path, as messages show it.
func (f File) Path() string { return f.Case.Shown(f.Name) }

// Matches reports whether the file records the plan, apart from any blanks that
// an editor has left at the ends of lines.
func (f File) Matches() bool {
	return f.Recorded == f.Planned || trailingBlanks.ReplaceAllString(f.Recorded, "") == f.Planned
}

var trailingBlanks = regexp.MustCompile(`(?m)[ \t]+$`)

// Change says how a file that does not match differs: it is missing, it is
// stale because its operation is gone, or it is different.
func (f File) Change() string {
	switch {
	case f.Recorded == "":
		return "missing"
	case f.Planned == "":
		return "stale"
	}
	return "different"
}

// Diff is a unified diff from the file to the plan, if there are both. The file
// may be older than the contract that made a value secret, so it is masked too.
func (f File) Diff() string {
	if f.Recorded == "" || f.Planned == "" {
		return ""
	}
	return text.Diff(f.Path(), "planned", f.mask.Text(f.Recorded), f.Planned)
}

// Update makes the file record the plan, or removes it if its operation is gone.
func (f File) Update() error {
	root, err := os.OpenRoot(f.Case.Folder.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if f.Planned == "" {
		return root.Remove(f.Case.File(f.Name))
	}
	if err := root.MkdirAll(f.Case.File(""), 0o777); err != nil {
		return err
	}
	return root.WriteFile(f.Case.File(f.Name), []byte(f.Planned), 0o666)
}
