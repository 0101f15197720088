package scaffold

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
)

//go:embed starter
var starter embed.FS

// copyStarter drafts the starter: a small web server.
func (d *Draft) copyStarter() error {
	files, err := fs.Sub(starter, "starter")
	if err != nil {
		return err
	}
	return d.copy(files, "starter")
}

// copy drafts a taskserv as a copy of another, which is called original.
func (d *Draft) copy(files fs.FS, original string) error {
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case err != nil || entry.IsDir() || entry.Name() == ".git" || strings.HasSuffix(name, ".golden"):
			return err
		}
		content, err := text.Read(files, name)
		if err != nil {
			return err
		}
		info, err := fs.Stat(files, name)
		if err == nil {
			d.files[name] = file{content, info.Mode().Perm() | 0o200} // embedded files are read-only
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("copying %s: %w", original, err)
	}

	// A name that is fixed stays: templates are free to spell it out.
	defaults := regexp.MustCompile(`(\b(?:name|namespace)\s*(?:\|(?:"(?:[^"\\]|\\.)*"|[^=,"])*)?\|\s*default\s*=\s*)"` +
		regexp.QuoteMeta(strings.ToValidUTF8(original, "")) + `"`)
	values := d.files[taskserv.ValuesFile]
	values.content = defaults.ReplaceAll(text.Clean(values.content), []byte(`${1}"`+d.name+`"`))
	d.files[taskserv.ValuesFile] = values
	return nil
}
