// Package chart renders Helm charts with Helm's own engine, and makes them render
// the same twice: what a chart draws by chance or from the clock is kept and replayed.
package chart

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/suggest"
)

// DefaultKubeVersion is what a chart is told offline, unless the user names a version.
const DefaultKubeVersion = "v1.37.0"

// A Chart is a chart with its values, ready to render.
type Chart struct {
	// Path is how messages show it.
	Path string
	// Digest sums up its files and its values.
	Digest string
	// Warnings are about values that the chart does not know.
	Warnings []string

	helm   *helmchart.Chart
	values map[string]any
	sites  []site
	// text is all that may be executed, to tell what the chart can depend on.
	text []byte
	crds func() ([]engine.Document, error)

	maxTime   time.Duration
	maxMemory uint64
}

// Load reads a chart's folder or archive, and checks the values against it.
func Load(path, shown string, values map[string]any) (*Chart, error) {
	c, err := load(path, shown, values)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	return c, nil
}

func load(path, shown string, given map[string]any) (*Chart, error) {
	loaded, err := loader.Load(path)
	if err != nil {
		return nil, err
	}
	if loaded.Metadata.Type == "library" {
		return nil, errors.New("it is a library chart, which cannot be installed")
	}
	for _, wanted := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(sub *helmchart.Chart) bool { return sub.Name() == wanted.Name }) {
			return nil, fmt.Errorf("charts/ lacks its dependency %s; run `helm dependency build` there", wanted.Name)
		}
	}
	// Read as Helm reads a file of values, a number has the type that templates expect.
	encoded, err := json.Marshal(given)
	if err != nil {
		return nil, err
	}
	c := &Chart{Path: shown, helm: loaded, maxTime: maxTime, maxMemory: maxMemory}
	if c.values, err = loader.LoadValues(bytes.NewReader(encoded)); err != nil {
		return nil, err
	}

	sum := sha256.New()
	sum.Write(encoded)
	c.text = slices.Clone(encoded)
	for _, file := range loaded.Raw {
		fmt.Fprintf(sum, "\n%s %d\n", file.Name, len(file.Data))
		sum.Write(file.Data)
	}
	c.Digest = hex.EncodeToString(sum.Sum(nil)[:16])
	c.warnOfUnknownValues()

	// An alias shares its chart's files, so they are marked before it is resolved.
	c.markTemplates(loaded)
	if err := chartutil.ProcessDependencies(loaded, c.values); err != nil {
		return nil, err
	}
	c.gatherText(loaded)
	c.crds = sync.OnceValues(func() ([]engine.Document, error) {
		files := map[string]string{}
		for _, crd := range loaded.CRDObjects() {
			files[crd.Filename] = string(crd.File.Data)
		}
		return c.parseCRDs(files)
	})
	return c, nil
}

// gatherText collects the enabled templates, and the values and files that they may pass to tpl.
func (c *Chart) gatherText(chart *helmchart.Chart) {
	for _, file := range slices.Concat(chart.Templates, chart.Files) {
		if bytes.Contains(file.Data, []byte("{{")) && !strings.HasPrefix(file.Name, "crds/") && !strings.HasSuffix(file.Name, ".md") {
			c.text = append(c.text, file.Data...)
		}
	}
	defaults, _ := json.Marshal(chart.Values) // they came from YAML
	c.text = append(c.text, defaults...)
	for _, sub := range chart.Dependencies() {
		c.gatherText(sub)
	}
}

func (c *Chart) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(c.text, []byte(word)) })
}

// warnOfUnknownValues looks at the top level only. Below it, charts take keys that they do not list.
func (c *Chart) warnOfUnknownValues() {
	known := slices.AppendSeq([]string{"global", "tags"}, maps.Keys(c.helm.Values))
	for _, sub := range c.helm.Dependencies() {
		known = append(known, sub.Name())
	}
	for _, dependency := range c.helm.Metadata.Dependencies {
		known = append(known, cmp.Or(dependency.Alias, dependency.Name))
	}
	slices.Sort(known)
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		isUsed := func(file *common.File) bool {
			return bytes.Contains(file.Data, []byte("Values."+key)) || bytes.Contains(file.Data, []byte(strconv.Quote(key)))
		}
		if !slices.Contains(known, key) && !slices.ContainsFunc(c.helm.Raw, isUsed) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("the chart %s has no value %q%s", c.helm.Name(), key, suggest.Hint(key, known)))
		}
	}
}

// Identity returns the name and the version in the chart's Chart.yaml.
func (c *Chart) Identity() (name, version string) { return c.helm.Name(), c.helm.Metadata.Version }

// LooksUp reports whether the chart may read objects from the cluster.
func (c *Chart) LooksUp() bool { return c.mentions("lookup") }
