package main

import (
	"os"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { os.Exit(sandboxtest.Main(m)) }

func TestOnlyAToolThatDoesTheWorkIsTimed(t *testing.T) {
	dir, err := unpack()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	a := &arena{dir: dir}
	t.Cleanup(func() { _ = a.close() })
	if err := a.open(t.Context(), contest{}); err != nil {
		t.Fatal(err)
	}

	idle := []command{line("true")}
	installsOnly := func(j job) ([]command, error) {
		if j.install {
			return kubectl(j)
		}
		return idle, nil
	}
	// Its pod never starts.
	impatient := func(j job) ([]command, error) {
		commands, err := kubectl(j)
		quota := []command{line("kubectl", "create", "namespace", j.namespaces()[0]), line("kubectl", "create", "quota", "none", "--hard=pods=0", "-n", j.namespaces()[0])}
		return append(quota, commands[0]), err
	}
	service, configMaps := load{chart: "service", instances: 1}, load{chart: "configmaps", instances: 1, count: 3}
	for _, test := range []struct {
		entrant
		update int // the version of the second phase
		fault  string
	}{
		{entrant{"does the work", kubectl, configMaps}, 2, ""},
		{entrant{"does nothing", func(job) ([]command, error) { return idle, nil }, configMaps}, 1, "settings-0 does not exist"},
		{entrant{"skips a change", installsOnly, configMaps}, 2, "settings-0 differs"},
		{entrant{"misses drift", installsOnly, configMaps}, 1, "settings-2 does not exist"},
		{entrant{"does not wait", impatient, service}, 1, "app is not available"},
	} {
		samples, err := a.trial(t.Context(), test.entrant, []phase{{install: true, version: 1}, {version: test.update}}, true)
		switch {
		case test.fault == "" && (err != nil || samples[0].requests < 3):
			t.Errorf("a tool that %s gave %v, %v", test.name, samples, err)
		case test.fault != "" && (err == nil || !strings.Contains(err.Error(), test.fault)):
			t.Errorf("a tool that %s gave %v, not %q", test.name, err, test.fault)
		}
	}
}
