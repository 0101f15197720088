package load

import (
	"os"
	"path/filepath"

	"github.com/planrun/planrun/templates"
)

// sharedTemplates returns those of the lib/ beside planrun.ncl, or nil if there is no such folder.
func sharedTemplates(workspaceDir string) *templates.Renderer {
	dir := filepath.Join(workspaceDir, "lib")
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	return templates.New(root.FS(), dir)
}
