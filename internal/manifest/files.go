package manifest

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/templates"
)

// ReadFiles reads a file, or the YAML and JSON files under a folder, in the order of their paths.
func ReadFiles(root, shown string) ([]engine.Document, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	files, err := manifestFiles(root, shown)
	if err != nil {
		return nil, err
	}
	parsed := make([][]engine.Document, len(files))
	err = fanout.UntilError(len(files), runtime.GOMAXPROCS(0), func(i int) error {
		content, err := text.ReadPath(files[i])
		if err != nil {
			return err
		}
		name := shown + strings.TrimPrefix(files[i], root)
		parsed[i], err = Parse(name, &templates.Output{Text: string(text.Clean(content))})
		for j := range parsed[i] {
			parsed[i][j].Path = name
		}
		return err
	})
	documents := slices.Concat(parsed...)
	if err == nil && len(documents) == 0 {
		err = fmt.Errorf("%s holds no manifests", shown)
	}
	return documents, fanout.First(err)
}

func manifestFiles(root, shown string) (files []string, err error) {
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != root && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink && !strings.HasPrefix(entry.Name(), ".") && text.IsFolder(file):
			// Passing over it would prune the objects of a folder that has been replaced by a link.
			return fmt.Errorf("%s is a link to a folder, which is not followed: put the folder itself there, or make it a source of its own", shown+strings.TrimPrefix(file, root))
		case !entry.IsDir() && (file == root || isManifestFile(entry.Name())):
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

func isManifestFile(name string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return slices.Contains([]string{".yaml", ".yml", ".json"}, ext) && !strings.HasPrefix(name, ".") && !strings.HasPrefix(strings.ToLower(name), "kustomization.")
}
