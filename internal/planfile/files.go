package planfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/text"
)

// programs is the folder of a taskserv's programs.
const programs = "actions"

// Files are those on this machine that a part's steps run or upload. A plan holds only their digests.
type Files struct {
	// Dir is the taskserv's folder, from the top of its checkout. It is empty for one that is elsewhere.
	Dir string `json:"dir,omitempty"`
	// Digests are by path from the taskserv's folder. That of a file which a step has yet to make is empty.
	Digests map[string]string `json:"digests,omitempty"`
}

// FilesOf reads the files that a task's steps name. A program may call those beside it, so all of them count.
func FilesOf(task bundle.Task) (files Files) {
	dir := task.Plan.Dir
	digests := map[string]string{}
	add := func(path string) {
		name := path
		if relative, err := filepath.Rel(dir, path); err == nil && dir != "" {
			name = relative
		}
		if _, known := digests[name]; !known {
			digests[name] = digestOf(path)
		}
	}
	for _, step := range task.Steps {
		for _, path := range step.Inputs {
			add(path)
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(digests)), isProgram) {
		_ = filepath.WalkDir(filepath.Join(dir, programs), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), "__") {
				return fs.SkipDir // a cache, such as Python's
			}
			if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				add(path)
			}
			return nil // a program that cannot be read has failed its check
		})
	}
	if len(digests) > 0 {
		files.Digests = digests
	}
	return files
}

func isProgram(name string) bool { return strings.HasPrefix(name, programs+"/") }

// ReadsData reports whether a step reads a file that is no program, and so may be a password.
func ReadsData(operation *bundle.Operation) bool {
	isData := func(path string) bool { return filepath.Dir(path) != filepath.Join(operation.Plan.Dir, programs) }
	return slices.ContainsFunc(operation.Steps, func(step *bundle.Step) bool { return slices.ContainsFunc(step.Inputs, isData) })
}

func digestOf(path string) string {
	// Stat comes first because opening a named pipe blocks.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// Changed names the files of a taskserv's folder that are not the ones that were reviewed.
func (f Files) Changed(dir string) (paths []string) {
	for _, name := range slices.Sorted(maps.Keys(f.Digests)) {
		path := name
		if !filepath.IsAbs(name) {
			path = filepath.Join(dir, name)
		}
		if f.Digests[name] != "" && digestOf(path) != f.Digests[name] {
			paths = append(paths, path)
		}
	}
	return paths
}

// Anchor notes where each taskserv is within the checkout at root.
func (p *Plan) Anchor(root string) {
	for _, part := range p.Parts {
		if part.Files.Digests == nil {
			continue
		}
		if dir, err := filepath.Rel(root, part.Bundle.Dir); err == nil && filepath.IsLocal(dir) {
			part.Files.Dir = dir
		}
	}
}

// Locate finds the folder of each taskserv whose files the plan needs: in the
// checkout that holds dir, or else where it was when the plan was made.
func (p *Plan) Locate(dir string) (err error) {
	for _, part := range p.Parts {
		if part.Files.Digests == nil || part.Bundle == nil || part.Bundle.Dir == "" {
			continue
		}
		var places []string
		for above := dir; part.Files.Dir != "" && !slices.Contains(places, filepath.Join(above, part.Files.Dir)); above = filepath.Dir(above) {
			places = append(places, filepath.Join(above, part.Files.Dir))
		}
		places = append(places, part.Bundle.Dir)
		if i := slices.IndexFunc(places, text.IsFolder); i >= 0 {
			part.Bundle.Dir = places[i]
			continue
		}
		err = errors.Join(err, fmt.Errorf("the steps of %s need %s from %s; apply the plan in a checkout of the commit that it was made from",
			part.Instance(), slices.Min(slices.Collect(maps.Keys(part.Files.Digests))), places[0]))
	}
	return err
}
