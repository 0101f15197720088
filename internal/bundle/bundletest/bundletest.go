// Package bundletest builds objects and bundles for tests that need no cluster.
package bundletest

import (
	"github.com/planrun/planrun/actions"
	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

const namespace, instance = "shop", "app"

// Object returns an empty object, in the namespace shop if its kind has one.
func Object(resource kube.Resource, name string) *kube.Object {
	return resource.Ref(namespace, name).New()
}

// Step returns a step whose file holds the objects.
func Step(action string, objects ...*kube.Object) engine.Step {
	file := &engine.File{Name: "file", Path: "file.yaml"}
	for i, object := range objects {
		file.Documents = append(file.Documents, engine.Document{Line: i + 1, Content: object.Object})
	}
	return engine.Step{Action: action, File: file}
}

// Plan returns an operation of the instance shop/app.
func Plan(operation string, steps ...engine.Step) *engine.Plan {
	return &engine.Plan{Name: instance, Namespace: namespace, Operation: operation, Steps: steps}
}

// Bundle returns the bundle of plans that use the built-in actions.
func Bundle(plans ...*engine.Plan) *bundle.Bundle { return bundle.New(actions.For, plans...) }
