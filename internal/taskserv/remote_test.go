package taskserv

import (
	"testing"

	"github.com/planrun/planrun/actions"
)

func TestOnlyBuiltInActionsNeedNoTrust(t *testing.T) {
	for _, name := range inCluster {
		if actions.Builtin()[name] == nil {
			t.Errorf("%s is not built in, so a remote taskserv could run a program of that name", name)
		}
	}
}
