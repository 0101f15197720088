package report

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/state"
)

// Listings prints instances as a table.
func Listings(out Stream, listings []deploy.Listing) error {
	var rows [][]string
	for _, l := range listings {
		revision, age := "", ""
		if l.Revision != 0 {
			revision, age = fmt.Sprint(l.Revision), duration.HumanDuration(max(time.Since(l.Updated), 0))
		}
		if l.Workspace == state.DefaultWorkspace {
			l.Workspace = ""
		}
		rows = append(rows, []string{l.Namespace, l.Name, revision, string(l.State), l.Source, l.Version, l.Workspace, l.Environment, age})
	}
	return Table(out, []string{"NAMESPACE", "NAME", "REVISION", "STATE", "SOURCE", "VERSION", "WORKSPACE", "ENVIRONMENT", "AGE"}, rows, "WORKSPACE")
}
