package main

import (
	"path/filepath"
	"time"
)

// A contest has each entrant go through the same phases, in namespaces of its own.
type contest struct {
	name   string
	phases []phase
	// entrants begins with the one that the targets are for.
	entrants []entrant
	rounds   int
	latency  time.Duration
	// apart gives each trial a sandbox of its own, as one would slow the next.
	apart bool
}

// A phase is one row of the results.
type phase struct {
	title   string
	install bool
	version int
	targets []target
}

// A target bounds the first entrant's time by a multiple of a rival's, or its memory.
type target struct {
	rival string
	times float64
	mib   int
}

// An entrant is a tool and the work that it is given.
type entrant struct {
	name string
	tool tool
	load load
}

const remote = 50 * time.Millisecond

// contests lists them all. The real chart's is there only if one is named.
func contests(realChart load) []contest {
	rivals := func(l load) []entrant {
		return []entrant{{"planrun", planrun, l}, {"helm", helm, l}, {"kubectl", kubectl, l}}
	}
	scaled := func(whole, tenth load) []entrant {
		return []entrant{{"planrun", planrun, whole}, {"a tenth", planrun, tenth}}
	}
	configMaps := func(count int) load { return load{chart: "configmaps", instances: 1, count: count} }
	services := func(instances int) load { return load{chart: "service", instances: instances} }

	quick := []target{{rival: "helm", times: 0.1}, {rival: "kubectl", times: 1}}
	linear := []target{{rival: "a tenth", times: 12}, {mib: 300}}
	service := contest{name: "service", rounds: 11, entrants: rivals(services(1)), phases: []phase{
		{"One service, install until ready", true, 1, []target{{rival: "helm", times: 1}}},
	}}
	objects := contest{name: "configmaps", rounds: 5, entrants: rivals(configMaps(500)), phases: []phase{
		{"500 ConfigMaps, install", true, 1, []target{{rival: "helm", times: 0.5}}},
		{"500 ConfigMaps, update with no change", false, 1, quick},
		{"500 ConfigMaps, update with one change", false, 2, quick},
	}}
	chartContest := func(name, title string, l load) contest {
		return contest{name: name, rounds: 3, apart: true, entrants: []entrant{{"planrun", planrun, l}, {"helm", helm, l}}, phases: []phase{
			{title + ", install", true, 1, []target{{rival: "helm", times: 0.75}}},
			{title + ", no change", false, 1, []target{{rival: "helm", times: 0.25}}},
		}}
	}
	charts := load{chart: "service", kind: "chart", instances: 50}
	files := func(name string, count int) load {
		return load{chart: name, kind: "manifests", instances: 1, count: count}
	}
	large, crds := []target{{rival: "a tenth", times: 12}, {mib: 200}}, files("large-crds", 300)
	all := []contest{
		service,
		objects,
		{name: "workspace", rounds: 3, entrants: rivals(services(50)), phases: []phase{
			{"50 services, up", true, 1, []target{{rival: "helm", times: 0.25}}},
			{"50 services, up with no change", false, 1, []target{{rival: "helm", times: 0.05}}},
		}},
		{name: "plan", rounds: 101, entrants: []entrant{{name: "planrun", tool: plan}, {name: "nickel", tool: export}}, phases: []phase{
			{"plan of WireGuard", true, 1, []target{{rival: "nickel", times: 2}}},
		}},
		{name: "many-objects", rounds: 3, apart: true, entrants: scaled(configMaps(5000), configMaps(500)), phases: []phase{
			{"5,000 ConfigMaps, install", true, 1, linear},
			{"5,000 ConfigMaps, update with one change", false, 2, linear},
		}},
		{name: "many-services", rounds: 3, apart: true, entrants: scaled(services(500), services(50)), phases: []phase{
			{"500 services, up", true, 1, linear},
			{"500 services, up with no change", false, 1, linear},
		}},
		chartContest("stack", "A chart of 135 objects and 5 MB", load{chart: "stack", kind: "chart", instances: 1}),
		{name: "charts", rounds: 3, apart: true, entrants: []entrant{{"planrun", planrun, charts}, {"helmfile", helmfile, charts}}, phases: []phase{
			{"50 small charts, install", true, 1, []target{{rival: "helmfile", times: 0.2}}},
			{"50 small charts, no change", false, 1, []target{{rival: "helmfile", times: 0.03}}},
		}},
		{name: "large-configmaps", rounds: 1, apart: true, entrants: scaled(files("large-configmaps", 5000), files("large-configmaps", 500)), phases: []phase{
			{"5,000 ConfigMaps of 4 KB, install", true, 1, large},
			{"5,000 ConfigMaps of 4 KB, one small change", false, 2, large},
		}},
		{name: "large-crds", rounds: 1, apart: true, entrants: []entrant{{"planrun", update, crds}, {"status", status, crds}}, phases: []phase{
			{"300 CRDs of 200 KB, install", true, 1, []target{{mib: 500}}},
			{"300 CRDs of 200 KB, update with no change", false, 1, []target{{mib: 500}}},
			{"300 CRDs of 200 KB, one small change", false, 2, []target{{mib: 500}}},
		}},
		service.remotely(5),
		objects.remotely(1),
	}
	if realChart.path != "" {
		all = append(all, chartContest("real", filepath.Base(realChart.path), realChart))
	}
	return all
}

// remotely is the contest at a distance, where no target is set.
func (c contest) remotely(rounds int) contest {
	far := c
	far.name, far.latency, far.rounds, far.phases = c.name+"-remote", remote, rounds, nil
	for _, p := range c.phases {
		p.title, p.targets = p.title+", "+remote.String()+" away", nil
		far.phases = append(far.phases, p)
	}
	return far
}
