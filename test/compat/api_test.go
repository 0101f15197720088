//go:build compat

package compat

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func TestReleasedGoAPIStillCompiles(t *testing.T) {
	t.Parallel()
	for _, change := range apidiff.ModuleChanges(exportedAPI(t, released), exportedAPI(t, current)).Changes {
		if !change.Compatible {
			t.Error(change.Message)
		}
	}
}

// exportedAPI loads every package that another module can import.
func exportedAPI(t *testing.T, v version) *apidiff.Module {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{
		Context: t.Context(), Dir: v.source, Env: buildEnv(), BuildFlags: []string{"-trimpath", "-buildvcs=false"},
		Mode: packages.NeedName | packages.NeedModule | packages.NeedTypes,
	}, "./...")
	check(t, err)
	module := &apidiff.Module{}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			t.Fatalf("loading the %s %s: %v", v.name, pkg.PkgPath, pkg.Errors)
		}
		internal := slices.Contains(strings.Split(pkg.PkgPath, "/"), "internal")
		if !internal && pkg.Name != "main" && pkg.Types.Scope().Len() > 0 {
			module.Path = pkg.Module.Path
			module.Packages = append(module.Packages, pkg.Types)
		}
	}
	if len(module.Packages) == 0 {
		t.Fatalf("the %s planrun exports no package", v.name)
	}
	return module
}
