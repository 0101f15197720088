package kube

import (
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { os.Exit(sandboxtest.Main(m)) }

func TestWellKnownResourcesAreAsTheServerHasThem(t *testing.T) {
	client, err := New(sandboxtest.Shared(t).Config)
	if err != nil {
		t.Fatal(err)
	}
	for _, known := range wellKnown {
		served, err := client.findResource(t.Context(), schema.GroupVersionKind{Group: known.Group, Kind: known.Kind}, false)
		if err != nil || served != known {
			t.Errorf("the server has %+v (%v), not %+v", served, err, known)
		}
	}
}
