package deploy

import (
	"testing"

	"github.com/planrun/planrun/internal/state"
)

func TestWhoMayChangeAnInstance(t *testing.T) {
	plain := func(name string) *state.Owner {
		return &state.Owner{Workspace: state.DefaultWorkspace, Environment: name, EnvironmentName: name}
	}
	preview := func(id string) *state.Owner {
		return &state.Owner{Workspace: state.DefaultWorkspace, Environment: id, EnvironmentName: "preview"}
	}
	prod := func(workspace string) *state.Owner {
		return &state.Owner{Workspace: workspace, Environment: "prod", EnvironmentName: "prod", Protected: true}
	}
	const owns, shares, refused = "owns", "shares", "refused"
	for name, c := range map[string]struct {
		held    *state.Owner
		deleted bool
		ownerRequest
		want string
	}{
		"no record belongs to whoever declares it": {nil, false, ownerRequest{owner: preview("1"), deletes: true}, owns},
		"its own":                                {preview("1"), false, ownerRequest{owner: preview("1"), deletes: true}, owns},
		"another preview's":                      {preview("1"), false, ownerRequest{owner: preview("2")}, refused},
		"another preview's, adopted":             {preview("1"), false, ownerRequest{owner: preview("2"), adopt: true}, owns},
		"another's, once it is deleted":          {plain("staging"), true, ownerRequest{owner: preview("2")}, refused},
		"a plain one's, once it is deleted":      {plain("a"), true, ownerRequest{owner: plain("b")}, owns},
		"a preview over a plain environment's":   {plain("dev"), false, ownerRequest{owner: preview("1")}, refused},
		"plain environments update each other's": {plain("a"), false, ownerRequest{owner: plain("b")}, shares},
		"but do not delete them":                 {plain("a"), false, ownerRequest{owner: plain("b"), deletes: true, adopt: true}, refused},
		"a taskserv on its own":                  {preview("1"), false, ownerRequest{deletes: true}, shares},
		"protected, with no workspace":           {prod("shop"), false, ownerRequest{}, refused},
		"protected, with --env forgotten":        {prod("shop"), false, ownerRequest{owner: plain(""), adopt: true}, refused},
		"protected, even once it is deleted":     {prod("shop"), true, ownerRequest{owner: plain("")}, refused},
		"protected, from another workspace":      {prod("shop"), false, ownerRequest{owner: prod("store")}, refused},
		"protected, after a renaming":            {prod("shop"), false, ownerRequest{owner: prod("store"), adopt: true}, owns},
	} {
		got := shares
		if own, err := c.decide(&state.Record{Owner: c.held, Installed: !c.deleted}); err != nil {
			got = refused
		} else if own {
			got = owns
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}
