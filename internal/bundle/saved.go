package bundle

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/kube"
)

// A Saved is a bundle in the form that is stored, as JSON. It holds the bundle's
// secrets in the clear. Whatever stores it gives it a version.
type Saved struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Dir and Values are those of every plan.
	Dir        string           `json:"dir,omitempty"`
	Values     savedValues      `json:"values,omitzero"`
	Operations []savedOperation `json:"operations"`
	// Files are stored once, however many steps share them.
	Files []savedFile `json:"files,omitempty"`

	Unrendered   []savedUnrendered `json:"unrendered,omitempty"`
	UserValues   []string          `json:"user_values,omitempty"`
	Inputs       string            `json:"inputs,omitempty"`
	Warnings     []string          `json:"warnings,omitempty"`
	OtherObjects []kube.ID         `json:"other_objects,omitempty"`
	Replaceable  []kube.ID         `json:"replaceable,omitempty"`
	Origin       Origin            `json:"origin,omitzero"`

	CredentialDirs map[string]string `json:"credential_dirs,omitempty"`
}

type savedOperation struct {
	Name     string      `json:"name"`
	Restores int         `json:"restores,omitempty"`
	Steps    []savedStep `json:"steps,omitempty"`
}

type savedUnrendered struct {
	Operation string `json:"operation"`
	Reason    string `json:"reason"`
}

type savedStep struct {
	ID     string `json:"id,omitempty"`
	Action string `json:"action"`
	// File counts from 1, and is 0 for a step that has none.
	File         int           `json:"file,omitempty"`
	SkipIfExists bool          `json:"skip_if_exists,omitempty"`
	Delay        time.Duration `json:"delay,omitempty"`
	Timeout      time.Duration `json:"timeout,omitempty"`
	Params       savedValues   `json:"params,omitzero"`
	Pre          []savedStep   `json:"pre,omitempty"`
	Post         []savedStep   `json:"post,omitempty"`
}

type savedFile struct {
	Name string `json:"name"`
	Path string `json:"path,omitempty"`
	Text string `json:"text,omitempty"`
	// Bytes is the text if that is not UTF-8, which JSON would damage.
	Bytes     []byte          `json:"bytes,omitempty"`
	Blank     bool            `json:"blank,omitempty"`
	Documents []savedDocument `json:"documents,omitzero"`
}

type savedDocument struct {
	Line    int         `json:"line,omitempty"`
	Content savedObject `json:"content"`
	Path    string      `json:"path,omitempty"`
}

// Save returns the bundle as it is stored. The two share their values and manifests.
// To store only some operations, save a bundle that has only those.
func (b *Bundle) Save() (*Saved, error) {
	if b.Provisional {
		return nil, errors.New("its charts have not been rendered for the cluster")
	}
	if b.NoDecrypt {
		return nil, errors.New("it was loaded without its secrets")
	}
	s := &Saved{
		Namespace: b.Namespace, Name: b.Name, UserValues: b.UserValues, Inputs: b.Inputs, Warnings: b.Warnings,
		OtherObjects: b.OtherObjects, Replaceable: b.Replaceable, Origin: b.Origin, CredentialDirs: b.CredentialDirs,
	}
	for _, unrendered := range b.Unrendered {
		s.Unrendered = append(s.Unrendered, savedUnrendered(unrendered))
	}
	numbers := map[*engine.File]int{}
	for _, o := range b.Operations {
		s.Dir, s.Values = o.Plan.Dir, o.Plan.Values
		s.Operations = append(s.Operations, savedOperation{Name: o.Plan.Operation, Restores: o.Restores, Steps: s.saveSteps(o.Plan.Steps, numbers)})
	}
	return s, nil
}

func (s *Saved) saveSteps(steps []engine.Step, numbers map[*engine.File]int) (saved []savedStep) {
	for _, step := range steps {
		if step.File != nil && numbers[step.File] == 0 {
			s.Files = append(s.Files, saveFile(step.File))
			numbers[step.File] = len(s.Files)
		}
		saved = append(saved, savedStep{
			ID: step.ID, Action: step.Action, File: numbers[step.File], SkipIfExists: step.SkipIfExists, Delay: step.Delay, Timeout: step.Timeout,
			Params: mapRecord(step.Params, saveRef), Pre: s.saveSteps(step.Pre, numbers), Post: s.saveSteps(step.Post, numbers),
		})
	}
	return saved
}

func saveFile(file *engine.File) savedFile {
	saved := savedFile{Name: file.Name, Path: file.Path, Text: file.Text, Blank: file.Blank}
	if !utf8.ValidString(file.Text) {
		saved.Text, saved.Bytes = "", []byte(file.Text)
	}
	if file.Documents != nil {
		saved.Documents = make([]savedDocument, len(file.Documents))
	}
	for i, document := range file.Documents {
		saved.Documents[i] = savedDocument{Line: document.Line, Content: document.Content, Path: document.Path}
	}
	return saved
}

// Open returns the bundle again. A step whose action is missing, as a program is
// without its checkout, counts as opaque: checking its plan reports it.
func (s *Saved) Open(actionsFor func(*engine.Plan) engine.Actions) (*Bundle, error) {
	b := &Bundle{
		Instance: Instance{Namespace: s.Namespace, Name: s.Name}, UserValues: s.UserValues, Inputs: s.Inputs, Warnings: s.Warnings,
		OtherObjects: s.OtherObjects, Replaceable: s.Replaceable, Origin: s.Origin, CredentialDirs: s.CredentialDirs,
	}
	for _, unrendered := range s.Unrendered {
		b.Unrendered = append(b.Unrendered, Unrendered(unrendered))
	}
	files := []*engine.File{nil}
	for _, file := range s.Files {
		files = append(files, file.open())
	}
	for _, saved := range s.Operations {
		steps, err := openSteps(saved.Steps, files)
		if err != nil {
			return nil, fmt.Errorf("%s of %s: %w", saved.Name, b.Instance, err)
		}
		plan := &engine.Plan{Name: s.Name, Namespace: s.Namespace, Operation: saved.Name, Values: s.Values, Dir: s.Dir, Steps: steps}
		operation := NewOperation(plan, actionsFor(plan))
		operation.Restores = saved.Restores
		b.Operations = append(b.Operations, operation)
	}
	return b, nil
}

func openSteps(saved []savedStep, files []*engine.File) (steps []engine.Step, err error) {
	for _, step := range saved {
		if step.File < 0 || step.File >= len(files) {
			return nil, fmt.Errorf("a step names the file %d, which is not stored", step.File)
		}
		pre, preErr := openSteps(step.Pre, files)
		post, postErr := openSteps(step.Post, files)
		if err := errors.Join(preErr, postErr); err != nil {
			return nil, err
		}
		steps = append(steps, engine.Step{
			ID: step.ID, Action: step.Action, File: files[step.File], SkipIfExists: step.SkipIfExists, Delay: step.Delay, Timeout: step.Timeout,
			Params: mapRecord(step.Params, openRef), Pre: pre, Post: post,
		})
	}
	return steps, nil
}

func (f savedFile) open() *engine.File {
	file := &engine.File{Name: f.Name, Path: f.Path, Text: f.Text + string(f.Bytes), Blank: f.Blank}
	if f.Documents != nil {
		file.Documents = make([]engine.Document, len(f.Documents))
	}
	for i, document := range f.Documents {
		file.Documents[i] = engine.Document{Line: document.Line, Content: document.Content, Path: document.Path}
	}
	return file
}
