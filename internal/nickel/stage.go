package nickel

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/text"
	"github.com/planrun/planrun/schemas"
)

const (
	dataPath  = "/dev/stdin"
	schemaDir = "schemas/lib/"
)

// A Source is a file for Nickel to import.
type Source struct {
	Path string
	// Embedded holds the file, if it is not on disk.
	Embedded fs.FS
}

// Read returns the file's bytes as they are.
func (s Source) Read() ([]byte, error) {
	if s.Embedded != nil {
		return text.Read(s.Embedded, s.Path)
	}
	return text.ReadPath(s.Path)
}

// A stage is the private folder that one evaluation runs from. It holds the
// schemas, and copies of the sources that Nickel cannot read where they are.
type stage struct {
	dir   string
	files map[string][]byte // all that the sources import, cleaned, by the path of its copy
	stale bool              // some file on disk differs from its cleaned text
	// encodingErr is the error for the first file that is not UTF-8.
	encodingErr error
}

func newStage() (*stage, error) {
	dir, err := os.MkdirTemp("", "planrun-")
	if err != nil {
		return nil, err
	}
	return &stage{dir: dir, files: map[string][]byte{}}, nil
}

func (s *stage) remove() { _ = os.RemoveAll(s.dir) }

// program writes the file that applies the job's function, and returns its path.
func (s *stage) program(job Job) (string, error) {
	imports, err := s.add(job.Sources)
	if err != nil {
		return "", err
	}
	for i, path := range imports {
		// Nickel knows the extension only in lower case.
		imports[i] = "import " + Quote(path)
		if strings.EqualFold(filepath.Ext(path), ".toml") {
			imports[i] = "(" + imports[i] + " as 'Toml)"
		}
	}
	return s.write("planrun.ncl", fmt.Appendf(nil, "(%s)\n[\n%s\n]\n(import %q as 'Json)\n", job.Function, strings.Join(imports, ",\n"), dataPath))
}

// add returns the paths under which Nickel should import the sources.
func (s *stage) add(sources []Source) ([]string, error) {
	if err := s.writeSchemas(); err != nil {
		return nil, err
	}
	originals := make([]string, len(sources))
	copies := make([]string, len(sources))
	for i, source := range sources {
		var err error
		if source.Embedded == nil {
			if _, err := os.Stat(source.Path); errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("there is no %s", source.Path) // as the user spelt it
			}
			if source.Path, err = filepath.Abs(source.Path); err != nil {
				return nil, err
			}
		}
		if err := s.collect(source); err != nil {
			return nil, err
		}
		originals[i], copies[i] = source.Path, filepath.Join(s.dir, copyOf(source))
	}
	if !s.stale {
		return originals, nil
	}
	for name, content := range s.files {
		if _, err := s.write(name, content); err != nil {
			return nil, err
		}
	}
	return copies, nil
}

var importPattern = regexp.MustCompile(`\bimport\s+"([^"]+)"(\s+as\s+'Text)?`)

// collect reads a source and all that it imports by relative path.
func (s *stage) collect(source Source) error {
	if _, seen := s.files[copyOf(source)]; seen {
		return nil
	}
	raw, err := source.Read()
	if err != nil {
		return err
	}
	content := text.Clean(raw)
	// Nickel would say that there is no such file.
	s.encodingErr = cmp.Or(s.encodingErr, text.CheckEncoding(source.Path, string(content)))
	// Nickel prefers a file beside the importer, such as a copy made for an editor.
	if _, name, isSchema := strings.Cut(source.Path, "/"+schemaDir); isSchema {
		if builtin, err := schema(name); err == nil {
			content = builtin
		}
	}
	s.files[copyOf(source)] = content
	s.stale = s.stale || source.Embedded != nil || !bytes.Equal(raw, content)

	for _, match := range importPattern.FindAllSubmatch(content, -1) {
		imported := Source{Path: filepath.Join(filepath.Dir(source.Path), string(match[1])), Embedded: source.Embedded}
		// What cannot be read here is on the import path, or is Nickel's to report.
		if match[2] == nil {
			_ = s.collect(imported)
		} else if verbatim, err := imported.Read(); err == nil {
			s.files[copyOf(imported)] = verbatim
		}
	}
	return nil
}

func copyOf(source Source) string {
	if source.Embedded != nil {
		return filepath.Join("embedded", source.Path)
	}
	return filepath.Join("disk", source.Path)
}

func (s *stage) writeSchemas() error {
	entries, err := schemas.Files.ReadDir("lib")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		content, err := schema(entry.Name())
		if err != nil {
			return err
		}
		if _, err := s.write(schemaDir+entry.Name(), content); err != nil {
			return err
		}
	}
	return nil
}

// schema returns a built-in schema as evaluations see it.
func schema(name string) ([]byte, error) {
	if name == secretSchema {
		return []byte(tracingSecret), nil
	}
	return schemas.Files.ReadFile("lib/" + name)
}

func (s *stage) write(name string, content []byte) (string, error) {
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, content, 0o600)
}

func (s *stage) texts() [][]byte { return slices.Collect(maps.Values(s.files)) }
