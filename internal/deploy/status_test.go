package deploy

import (
	"strings"
	"testing"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy/journal"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/state"
)

// A quota can leave no room for a snapshot, and later runs can then push the deploy out of the history.
func TestStatusOfAnInstanceWithNoStoredManifests(t *testing.T) {
	for _, c := range []struct {
		only         state.Revision
		wantRevision int
	}{
		{state.Revision{Number: 1, Operation: "init", Deploys: true, Status: engine.Done}, 1},
		{state.Revision{Number: 51, Operation: "backup", Status: engine.Done}, 0},
	} {
		record := &state.Record{Installed: true, History: []state.Revision{c.only}}
		var status Status
		status.readRecord(t.Context(), &pass.State{Record: record, History: journal.NewHistory(nil, record, &secret.Mask{})})
		if status.Revision != c.wantRevision || len(status.Problems) != 1 || !strings.HasPrefix(status.Problems[0], "drift cannot be checked") {
			t.Errorf("after %s: got the revision %d and the problems %q", c.only.Operation, status.Revision, status.Problems)
		}
	}
}
