package acceptance

import "testing"

func TestStatusWaitsOnlyForAStatusThatCanSayReady(t *testing.T) {
	for field, exit := range map[string]int{"bindings": 0, "conditions": 3} {
		t.Run(field, func(t *testing.T) {
			p := newProject(t)
			p.defineWidgets(`{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
				status: {type: object, properties: {` + field + `: {type: array, items: {type: object}}}}}}}}`)
			p.template("widget", `{apiVersion: $NS.example/v1, kind: Widget, metadata: {name: one}}`)
			p.plan(`init = [apply "widget"]`)
			p.must("init app")
			p.readOnly(exit, "status app")
		})
	}
}
