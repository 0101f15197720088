package planfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/planrun/planrun/internal/private"
	"github.com/planrun/planrun/internal/text"
)

const (
	// FormatVersion is the newest version of the file's format.
	FormatVersion = 1

	format  = "planrun/plan"
	maxSize = 512 << 20
)

// An envelope is the file. It holds the Plan, or else the same Encrypted.
type envelope struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// SHA256 is that of whichever it holds. It shows damage, and is no signature.
	SHA256    string          `json:"sha256"`
	Plan      json.RawMessage `json:"plan,omitempty"`
	Encrypted []byte          `json:"encrypted,omitempty"`
}

// sum does not depend on how the file is indented.
func (e envelope) sum() string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, e.Plan) // it is JSON, or empty
	compact.Write(e.Encrypted)
	return fmt.Sprintf("%x", sha256.Sum256(compact.Bytes()))
}

func marshal(value any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return encoded.Bytes(), err
}

// Write saves the plan, whole or not at all. If it had to be encrypted with this
// machine's own key, it returns the path of that.
func (p *Plan) Write(path string) (keyFile string, err error) {
	e := envelope{Format: format, Version: FormatVersion}
	if e.Plan, err = marshal(p); err != nil {
		return "", err
	}
	if slices.ContainsFunc(p.Parts, func(part *Part) bool { return part.Confidential }) {
		if e.Encrypted, keyFile, err = encrypt(e.Plan); err != nil {
			return "", err
		}
		e.Plan = nil
	}
	e.SHA256 = e.sum()
	content, err := marshal(e)
	if err != nil {
		return "", err
	}
	if len(content) > maxSize {
		return "", fmt.Errorf("the plan is larger than the limit of %d MiB; plan fewer services at once", maxSize>>20)
	}
	return keyFile, private.Write(path, content)
}

// Read returns the plan in a file.
func Read(path string) (*Plan, error) {
	plan, err := read(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == path {
		err = failed.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return plan, nil
}

func read(path string) (*Plan, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxSize:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxSize>>20)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var e envelope
	err = json.Unmarshal(text.Clean(content), &e) // it reads the version even if a newer format's other fields do not fit
	switch {
	case e.Format != format:
		return nil, errors.New("it is damaged, or is no saved plan; `planrun up --dry-run --out FILE` makes one")
	case e.Version > FormatVersion:
		return nil, fmt.Errorf("it has format version %d, and this planrun reads up to %d; upgrade planrun", e.Version, FormatVersion)
	case err != nil || e.Version < 1 || e.SHA256 != e.sum():
		return nil, errors.New("it is damaged, or has been edited; make the plan again")
	}
	if e.Encrypted != nil {
		if e.Plan, err = decrypt(e.Encrypted); err != nil {
			return nil, err
		}
	}
	plan := &Plan{}
	if err = json.Unmarshal(e.Plan, plan); err == nil {
		err = plan.check()
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged (%w); make the plan again", err)
	}
	for _, part := range plan.Parts {
		part.Confidential = e.Encrypted != nil
	}
	return plan, nil
}
