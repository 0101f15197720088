package workspace

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/nickel"
	"github.com/planrun/planrun/internal/suggest"
)

//go:embed driver.ncl
var driver string

// maxUnset bounds the fields that a command passes over for want of an input. Each costs an evaluation.
const maxUnset = 200

// A reader evaluates planrun.ncl with driver.ncl, again after each failure that it can work around.
type reader struct {
	path   string
	inputs map[string]Input

	request driverRequest
	// untried holds the readings of each input that come after the one in the request.
	untried map[string][]reading
	// refusals holds the report on each input's first reading.
	refusals map[string]error
	unset    unset
}

type driverRequest struct {
	Environment string             `json:"environment"`
	Inputs      map[string]reading `json:"inputs"`
	Unset       map[string]bool    `json:"unset"`
}

// notes are what one evaluation said of its progress.
type notes struct {
	declared, references []string
	// kind and subject are those of the last piece of work that it began.
	kind, subject string
}

func (n *notes) take(note string) {
	switch kind, subject, _ := strings.Cut(note, " "); kind {
	case "inputs":
		n.declared = keysIn(subject)
	case "input", "field":
		n.kind, n.subject = kind, subject
	default:
		n.references = append(n.references, note)
	}
}

// keysIn decodes the driver's list of quoted keys.
func keysIn(list string) (keys []string) {
	_ = json.Unmarshal([]byte("["+strings.TrimPrefix(list, ",")+"]"), &keys) // Nickel encoded each
	return keys
}

// read evaluates the file for one environment.
func read(ctx context.Context, program *nickel.Program, path string, choice Choice) (workspaceRecord, unset, error) {
	r := reader{
		path: path, inputs: choice.Inputs, untried: map[string][]reading{}, refusals: map[string]error{},
		request: driverRequest{Environment: choice.Environment, Inputs: map[string]reading{}, Unset: map[string]bool{}},
	}
	for name, input := range choice.Inputs {
		readings := input.readings()
		r.request.Inputs[name], r.untried[name] = readings[0], readings[1:]
	}
	job := nickel.Job{Function: driver, Sources: []nickel.Source{{Path: path}}, Related: valuesFiles(path)}
	for {
		var said notes
		var record workspaceRecord
		job.Data, job.Note = r.request, said.take
		err := program.Export(ctx, job, &record)
		if err == nil || said.declared != nil {
			if err := r.refuseUnknown(said.declared); err != nil {
				return record, nil, err
			}
		}
		if err == nil {
			return record, r.unset, r.inFile(record.requireOutputsIntact(said.references))
		}
		if err := r.workAround(err, said); err != nil {
			return record, nil, err
		}
	}
}

func (r *reader) inFile(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", r.path, err)
}

func (r *reader) refuseUnknown(declared []string) error {
	for _, name := range slices.Sorted(maps.Keys(r.inputs)) {
		if !slices.Contains(declared, name) {
			return fmt.Errorf("%s: %s declares no input %q%s", r.inputs[name].Origin, r.path, name, suggest.Hint(name, declared))
		}
	}
	return nil
}

// missingPattern matches Nickel's reports on a required field, and on an optional one.
var missingPattern = regexp.MustCompile("^error: missing (?:definition for|field) `([^`]*)`")

// workAround changes the request so that the next evaluation gets further, or returns why it cannot.
func (r *reader) workAround(err error, said notes) error {
	report, isReport := errors.AsType[*nickel.Error](err)
	if !isReport {
		return err
	}
	if said.kind == "input" {
		return r.nextReading(keysIn(said.subject)[0], report)
	}
	match := missingPattern.FindStringSubmatch(report.Report)
	if match == nil || !slices.Contains(said.declared, match[1]) || said.subject == "" {
		return err
	}
	if _, given := r.inputs[match[1]]; given {
		return err
	}
	missing := &UnsetError{file: r.path, input: match[1], field: keysIn(said.subject)}
	if len(r.unset) == maxUnset || r.request.Unset[said.subject] {
		return missing
	}
	r.request.Unset[said.subject], r.unset = true, append(r.unset, missing)
	return nil
}

func (r *reader) nextReading(name string, report *nickel.Error) error {
	if !r.request.Inputs[name].LikeDefault {
		r.refusals[name] = cmp.Or(r.refusals[name], report.WithoutData())
	}
	untried := r.untried[name]
	if len(untried) == 0 {
		return fmt.Errorf("%s: bad value for the input %q\n\n%w", r.inputs[name].Origin, name, r.refusals[name])
	}
	r.request.Inputs[name], r.untried[name] = untried[0], untried[1:]
	return nil
}
