package main

import (
	"cmp"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/planrun/planrun/schemas"
	"github.com/planrun/planrun/taskservs"
)

// work holds each workload twice: as a taskserv, and as a chart.
//
//go:embed work
var work embed.FS

// A load is so many instances of a workload, each in its own namespace. The
// zero load needs no cluster.
type load struct {
	chart     string
	instances int
	count     int // of ConfigMaps, or of CRDs
	// kind is how planrun is given the workload: "chart", "manifests", or if empty as a taskserv.
	kind string
	// path and values name a real chart and a file of values for it, in place of a workload.
	path, values string
}

func (l load) runsPods() bool { return l.chart == "service" || l.kind == "chart" }

// A job is one phase of one trial.
type job struct {
	load
	phase
	dir, prefix string
}

// unpack returns a new folder for the tools to run in.
func unpack() (string, error) {
	dir, err := os.MkdirTemp("", "planrun-bench-")
	if err != nil {
		return "", err
	}
	files, _ := fs.Sub(work, "work") // the name is valid
	return dir, errors.Join(
		os.CopyFS(dir, files),
		os.CopyFS(filepath.Join(dir, "bare"), taskservs.Files),
		os.CopyFS(filepath.Join(dir, "bare", "schemas"), schemas.Files),
	)
}

// source is the folder of the workload's chart, or of its manifests.
func (j job) source() string { return cmp.Or(j.path, filepath.Join(j.dir, "charts", j.chart)) }

func (j job) namespaces() []string {
	names := make([]string, j.instances)
	for i := range names {
		names[i] = fmt.Sprintf("%s-n%d", j.prefix, i)
	}
	return names
}

// render returns the chart's manifests: what kubectl applies, and what every tool must produce.
func (j job) render(namespace string) (string, error) {
	chart, err := template.New("objects.yaml").Funcs(template.FuncMap{
		"b64enc": func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) },
		"int":    func(n int) int { return n },
		"until":  func(n int) int { return n }, // a template can range over a number
	}).ParseFS(work, "work/charts/"+j.chart+"/templates/objects.yaml")
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = chart.Execute(&out, map[string]map[string]any{
		"Release": {"Namespace": namespace},
		"Values":  {"count": j.count, "version": j.version},
	})
	return out.String(), err
}
