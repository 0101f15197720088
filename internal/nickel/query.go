package nickel

import (
	"context"
	"strings"
)

// Metadata is what Nickel knows of a field, beyond its value.
type Metadata struct {
	Doc string `json:"doc"`
	// Type and Contracts are source text.
	Type        string   `json:"typ"`
	Contracts   []string `json:"contracts"`
	Optional    bool     `json:"optional"`
	NotExported bool     `json:"not_exported"`
	// Priority is "default", "force" or a number.
	Priority string `json:"priority"`
	// Preview is the start of the value's text, and empty if the field has none.
	Preview string `json:"value"`
	// Fields names those of a record.
	Fields []string `json:"sub_fields"`
}

// Query describes one field of the job's result, and evaluates no more than it must.
func (p *Program) Query(ctx context.Context, job Job, path []string) (metadata Metadata, err error) {
	err = p.evaluate(ctx, job, &metadata, "query", fieldFlag(path))
	return metadata, err
}

// ExportField is [Program.Export] for one field of the job's result.
func (p *Program) ExportField(ctx context.Context, job Job, path []string, result any) error {
	return p.evaluate(ctx, job, result, "export", fieldFlag(path))
}

func fieldFlag(path []string) string {
	keys := make([]string, len(path))
	for i, key := range path {
		keys[i] = Quote(key)
	}
	return "--field=" + strings.Join(keys, ".")
}

// An Outline is what a file declares about a field, read without evaluating it. Unlike
// [Metadata], it is available for a field that cannot be evaluated.
type Outline struct {
	Doc       string             `json:"documentation"`
	Type      string             `json:"type"`
	Contracts []string           `json:"contracts"`
	Fields    map[string]Outline `json:"fields"`
}

// Outline describes the fields of the job's result.
func (p *Program) Outline(ctx context.Context, job Job) (outline Outline, err error) {
	err = p.evaluate(ctx, job, &outline.Fields, "doc", "--stdout")
	return outline, err
}
