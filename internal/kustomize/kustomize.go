// Package kustomize builds kustomizations with kustomize's own library.
package kustomize

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/planrun/planrun/engine"
)

// building lets one build run at a time, as the library keeps its schemas in globals.
var building sync.Mutex

// Build returns a kustomization's objects. If root is set, it reads nothing outside that folder.
func Build(dir, root, shown string) ([]engine.Document, error) {
	building.Lock()
	defer building.Unlock()
	files := &localFiles{FileSystem: filesys.MakeFsOnDisk(), root: root}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, dir)
	if err = cmp.Or(files.refusal, err); err != nil {
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	documents := make([]engine.Document, resources.Size())
	for i, resource := range resources.Resources() {
		encoded, err := resource.MarshalJSON()
		if err = cmp.Or(err, kjson.Unmarshal(encoded, &documents[i].Content)); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", shown, resource.CurId(), err)
		}
		documents[i].Path = shown
	}
	return documents, nil
}

// localFiles keeps a build from fetching what planrun.lock does not pin.
type localFiles struct {
	filesys.FileSystem
	root string
	// refusal is kept, as the library takes a file that it cannot read for one that is missing.
	refusal error
}

func (f *localFiles) ReadFile(path string) ([]byte, error) {
	if f.root != "" {
		root, _ := filepath.EvalSymlinks(f.root)
		if resolved, err := filepath.EvalSymlinks(path); err == nil && !strings.HasPrefix(resolved, root+string(filepath.Separator)) {
			f.refusal = fmt.Errorf("it reads %s, which is outside its repository", path)
			return nil, f.refusal
		}
	}
	content, err := f.FileSystem.ReadFile(path)
	if remote := firstRemote(path, content); remote != "" {
		f.refusal = fmt.Errorf("%s names the remote %s, which cannot be pinned; make that a service of its own, or copy it here", path, remote)
		return nil, f.refusal
	}
	return content, err
}
