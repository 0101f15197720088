// Package export writes rendered objects to a folder, a file for each.
package export

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/private"
	"github.com/planrun/planrun/internal/secret"
)

// header marks the files that a later export may replace or remove.
const header = "# Written by `planrun render`, which will replace or remove it.\n"

// longestName leaves room for a suffix within the 255 bytes that file systems allow.
const longestName = 200

// A Service is the objects of one instance.
type Service struct {
	Name, Namespace string
	Objects         []*kube.Object
	// Mask tells which of them hold secrets.
	Mask *secret.Mask
}

// A File is one object's.
type File struct {
	Service, Path string
	// Private means that it holds a secret, so that only its owner may read it.
	Private bool

	content []byte
}

// Write puts each service's objects in DIR/SERVICE, and removes the files of an earlier export that
// are left there. With all set, it also removes those of other services. It touches no other file.
func Write(dir string, services []Service, all bool) ([]File, error) {
	files, err := filesOf(dir, services)
	if err != nil {
		return nil, err
	}
	wanted, owned := map[string]bool{}, map[string]bool{}
	for _, service := range services {
		owned[fileName(service.Name)] = true
	}
	for _, file := range files {
		if _, err := os.Lstat(file.Path); err == nil && !isExported(file.Path) {
			return nil, fmt.Errorf("%s is there already, and `planrun render` did not write it; choose another --out-dir", file.Path)
		}
		wanted[file.Path] = true
	}
	for _, file := range files {
		if err := file.write(); err != nil {
			return nil, err
		}
	}
	earlier, _ := fs.Glob(os.DirFS(dir), "*/*.yaml") // the pattern is valid
	for _, name := range earlier {
		if path := filepath.Join(dir, name); (all || owned[filepath.Dir(name)]) && !wanted[path] && isExported(path) {
			err = errors.Join(err, os.Remove(path))
			_ = os.Remove(filepath.Dir(path)) // if that was its last file
		}
	}
	return files, err
}

func filesOf(dir string, services []Service) (files []File, err error) {
	taken := map[string]bool{}
	for _, service := range services {
		for _, object := range service.Objects {
			content, err := manifest.Marshal(object.Object)
			if err != nil {
				return nil, err
			}
			name := strings.ToLower(object.GetKind()) + "-" + service.Mask.Name(object.GetName())
			if namespace := object.GetNamespace(); namespace != "" && namespace != service.Namespace {
				name += "." + namespace
			}
			// Two groups may have a kind of the same name, and some file systems ignore case.
			stem := filepath.Join(dir, fileName(service.Name), fileName(name))
			path := stem + ".yaml"
			for n := 2; taken[strings.ToLower(path)]; n++ {
				path = fmt.Sprintf("%s.%d.yaml", stem, n)
			}
			taken[strings.ToLower(path)] = true
			files = append(files, File{
				Service: service.Name, Path: path, content: fmt.Appendf(nil, "%s---\n%s", header, content),
				Private: secret.IsSecret(object.Object) || !reflect.DeepEqual(service.Mask.Object(object.Object), object.Object),
			})
		}
	}
	return files, nil
}

// fileName makes one element of a path from any name.
func fileName(name string) string {
	escaped := strings.ReplaceAll(url.PathEscape(name), ":", "_")
	if strings.HasPrefix(escaped, ".") || escaped == "" {
		escaped = "_" + escaped
	}
	if len(escaped) > longestName {
		escaped = fmt.Sprintf("%s-%.4x", escaped[:longestName], sha256.Sum256([]byte(name)))
	}
	return escaped
}

func (f File) write() error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return err
	}
	if f.Private {
		return private.Write(f.Path, f.content)
	}
	return os.WriteFile(f.Path, f.content, 0o644)
}

func isExported(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(header)-1) // git may have changed the line end
	_, err = io.ReadFull(file, start)
	return err == nil && bytes.HasPrefix([]byte(header), start)
}
