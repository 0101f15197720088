package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime/metrics"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmengine "helm.sh/helm/v4/pkg/engine"
)

// The limits of one execution of a chart's templates.
const (
	maxTime   = 30 * time.Second
	maxMemory = 2 << 30
	maxItems  = 1_000_000 // in a list or a text that one call makes
	maxDraws  = 2000
)

// An abandonedError means that the templates may still be running, so nothing that they use may be touched.
type abandonedError struct{ error }

func (e abandonedError) Unwrap() error { return e.error }

func isAbandoned(err error) bool { return errors.As(err, new(abandonedError)) }

var errTooMany = fmt.Errorf("it would make more than the limit of %d items", maxItems)

// execute runs Helm's engine. That cannot be stopped, so past a limit it is left behind.
func (c *Chart) execute(ctx context.Context, release common.ReleaseOptions, capabilities *common.Capabilities, funcs template.FuncMap) (map[string]string, error) {
	values, err := commonutil.ToRenderValues(c.helm, c.values, release, capabilities)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithTimeoutCause(ctx, c.maxTime, fmt.Errorf("its templates did not end within the limit of %s", c.maxTime))
	defer stop()
	maps.Copy(funcs, boundedFuncs(ctx))
	maps.Copy(funcs, orderedFuncs())

	var files map[string]string
	done, before := make(chan error, 1), heapSize()
	go func() {
		var err error
		files, err = helmengine.Engine{CustomTemplateFuncs: funcs}.RenderWithContext(ctx, c.helm, values)
		done <- err
	}()
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case err := <-done:
			if ctx.Err() != nil {
				return nil, abandonedError{context.Cause(ctx)}
			}
			if err != nil {
				return nil, readable(err)
			}
			return files, nil
		case <-ctx.Done():
			return nil, abandonedError{context.Cause(ctx)}
		case <-tick:
			if heapSize() > before+c.maxMemory {
				return nil, abandonedError{fmt.Errorf("its templates need more than the limit of %d MiB of memory", c.maxMemory>>20)}
			}
		}
	}
}

// readable takes planrun's marks out of a template's error, and the middle out of an endless recursion's.
func readable(err error) error {
	const separator, kept = ": error calling ", 4
	calls := strings.Split(siteSuffix.ReplaceAllString(err.Error(), ""), separator)
	if len(calls) > 3*kept {
		calls = slices.Replace(calls, kept, len(calls)-kept, fmt.Sprintf("%d more", len(calls)-2*kept))
	}
	return errors.New(strings.Join(calls, separator))
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// boundedFuncs replaces the functions with which a template can ask for any amount of work.
func boundedFuncs(ctx context.Context) template.FuncMap {
	originals := sprig.TxtFuncMap()
	allow := func(items float64) error {
		if math.Abs(items) > maxItems {
			return errTooMany
		}
		return ctx.Err()
	}
	return template.FuncMap{
		"until": func(count int) ([]int, error) {
			if err := allow(float64(count)); err != nil {
				return nil, err
			}
			return originals["until"].(func(int) []int)(count), nil
		},
		"untilStep": func(start, stop, step int) ([]int, error) {
			if err := allow((float64(stop) - float64(start)) / float64(cmp.Or(step, 1))); err != nil {
				return nil, err
			}
			return originals["untilStep"].(func(int, int, int) []int)(start, stop, step), nil
		},
		"seq": func(bounds ...int) (string, error) {
			if err := allow(float64(slices.Max(append(bounds, 0))) - float64(slices.Min(append(bounds, 0)))); err != nil {
				return "", err
			}
			return originals["seq"].(func(...int) string)(bounds...), nil
		},
		"repeat": func(count int, text string) (string, error) {
			if err := allow(float64(count) * float64(len(text)) / 100); err != nil {
				return "", err
			}
			return strings.Repeat(text, count), nil
		},
	}
}

// orderedFuncs replaces the functions that list a dictionary in a chance order.
func orderedFuncs() template.FuncMap {
	return template.FuncMap{
		"keys": func(dictionaries ...map[string]any) []string {
			keys := []string{}
			for _, dictionary := range dictionaries {
				keys = append(keys, slices.Sorted(maps.Keys(dictionary))...)
			}
			return keys
		},
		"values": func(dictionary map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dictionary)) {
				values = append(values, dictionary[key])
			}
			return values
		},
	}
}
