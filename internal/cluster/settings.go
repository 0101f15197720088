package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"

	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/node"
	"github.com/planrun/planrun/internal/private"
	"github.com/planrun/planrun/internal/text"
)

const (
	settingsFile   = "applied.json"
	settingsFormat = 1
)

// settings are the parts of a cluster's file that shape a new machine. Each apply saves
// them, so that a machine can be added without the edits that came after it.
type settings struct {
	Format       int                 `json:"format"`
	ClassValues  map[string]any      `json:"class_values"`
	Values       map[string]any      `json:"values"`
	Endpoint     string              `json:"endpoint"`
	Servers      node.Metadata       `json:"servers"`
	ControlPlane template            `json:"control_plane"`
	Workers      map[string]template `json:"workers"`
}

func (d *declaration) settings() settings {
	return settings{
		Format: settingsFormat, ClassValues: d.Class.Values, Values: d.Values, Endpoint: d.Endpoint,
		Servers: d.ControlPlane.Metadata, ControlPlane: d.Class.ControlPlane, Workers: d.Class.Workers,
	}
}

// use keeps the file's lists of hosts, and its new templates: those need no apply.
func (d *declaration) use(s settings) {
	s.ControlPlane.Machine.Hosts = d.Class.ControlPlane.Machine.Hosts
	workers := map[string]template{}
	maps.Copy(workers, d.Class.Workers)
	for name, t := range s.Workers {
		t.Machine.Hosts = workers[name].Machine.Hosts
		workers[name] = t
	}
	d.Class.Values, d.Values, d.Endpoint = s.ClassValues, s.Values, s.Endpoint
	d.ControlPlane.Metadata, d.Class.ControlPlane, d.Class.Workers = s.Servers, s.ControlPlane, workers
}

func (st *store) saveSettings(s settings) error {
	content, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return private.Write(st.path(settingsFile), append(content, '\n'))
}

// readSettings reports whether there are any that this planrun can use.
func (st *store) readSettings() (s settings, ok bool) {
	content, err := text.ReadPath(st.path(settingsFile))
	decoder := json.NewDecoder(bytes.NewReader(text.Clean(content)))
	decoder.UseNumber()
	ok = err == nil && decoder.Decode(&s) == nil && s.Format == settingsFormat
	return s, ok
}

// holdBackEdits declares the cluster as its servers run it: with their version, and with
// the settings of the last apply or of the file, whichever they were configured with.
// If that cannot be done, it says why.
func (c *Cluster) holdBackEdits(ctx context.Context) error {
	servers := c.store.state.where(func(r *record) bool { return r.Pool == topology.ControlPlane && r.Phase == topology.Running })
	if len(servers) == 0 {
		return refuse(Blocked, "no server of %s is Running: run `planrun cluster apply`", c.Name)
	}
	first := servers[0]
	for _, r := range servers {
		if r.Version != first.Version {
			return refuse(Blocked, "%s runs %s and %s runs %s: finish the upgrade with `planrun cluster apply`", first.Name, first.Version, r.Name, r.Version)
		}
	}
	file := *c.declaration
	var candidates []settings
	if applied, ok := c.store.readSettings(); ok {
		candidates = append(candidates, applied)
	}
	for _, candidate := range append(candidates, file.settings()) {
		*c.declaration = file
		c.declaration.use(candidate)
		c.declaration.Version = first.Version
		if declared, err := c.desiredTopology(ctx); err == nil && declared.ControlPlane.Config == first.Applied.Config {
			c.declared = declared
			return nil
		}
	}
	*c.declaration = file
	return refuse(Blocked, "the servers were configured with other values, or other files of the distribution, than a new machine would get: run `planrun cluster apply` first")
}
