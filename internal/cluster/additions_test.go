package cluster

import (
	"os"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
)

// testdata/format-2 is what a cluster with added machines stores. It must never be regenerated.
func TestEveryRecordOfAddedMachinesIsRead(t *testing.T) {
	stored, copied := &store{dir: "testdata/format-2"}, &store{dir: t.TempDir()}
	read := func(st *store, name string) []byte {
		content, err := os.ReadFile(st.path(name))
		check(t, err)
		return content
	}
	check(t, stored.read())
	applied, _ := stored.readSettings()
	copied.state = stored.state
	check(t, copied.write(func(*state) {}))
	check(t, copied.saveSettings(applied))
	for _, name := range []string{"state.json", settingsFile} {
		if diff := cmp.Diff(string(read(stored, name)), string(read(copied, name))); diff != "" {
			t.Errorf("%s does not survive reading (-stored +read):\n%s", name, diff)
		}
	}

	// Of two like machines, an apply would by itself remove the newer.
	observer := &Cluster{declaration: &declaration{added: stored.state.Added.Pools}}
	check(t, observer.observeAdditions(t.Context(), &stored.state))
	if phase := stored.state.find("home-added-1-3").Phase; phase != topology.Deleting {
		t.Errorf("the machine that was asked to go is %s", phase)
	}

	c, s, object := &Cluster{Name: "home"}, &state{}, &kube.Object{}
	check(t, object.UnmarshalJSON(read(stored, "configmap.json")))
	check(t, c.mergeAdditions(s, object))
	if !reflect.DeepEqual(s.Added, stored.state.Added) {
		t.Errorf("the ConfigMap gives %+v", s.Added)
	}
	check(t, object.UnmarshalJSON(read(stored, "node.json")))
	check(t, c.matchNodes(s, []*kube.Object{object}, nil))
	if got := c.additionsOnNodes(s).Pools["added-1"]; got != stored.state.Added.Pools["added-1"] {
		t.Errorf("the Node gives %+v", got)
	}
}
