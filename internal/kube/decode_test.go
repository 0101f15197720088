package kube

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

func TestDecodeJSONAgreesWithKubernetes(t *testing.T) {
	for _, text := range []string{
		`{"a":1,"b":-0,"c":1.0,"d":1e3,"e":9223372036854775807,"f":9223372036854775808,"g":0.5}`,
		`{"a":null,"b":[],"c":{},"d":[null,true,false,[{}]]}`,
		`{"k\u00e9y":"\ud83d\ude00 \n \"","":"","a":1,"a":2}`,
		`"text"`, `null`, ` [ 1 , 2 ] `,
		``, `{`, `{"a"`, `{"a":`, `{"a":1,`, `[1,`, `[1}`, `{1:2}`, `<html>`,
	} {
		var want any
		wantErr := kjson.Unmarshal([]byte(text), &want)
		got, err := DecodeJSON([]byte(text))
		if (err == nil) != (wantErr == nil) {
			t.Errorf("%s: the error is %v, and Kubernetes' is %v", text, err, wantErr)
		} else if diff := cmp.Diff(want, got); err == nil && diff != "" {
			t.Errorf("%s (-Kubernetes +ours):\n%s", text, diff)
		}
	}
}

func TestShareChangesNoValue(t *testing.T) {
	decode := func(text string) *Object {
		value, _ := DecodeJSON([]byte(text))
		return &Object{Object: value.(map[string]any)}
	}
	const live = `{"spec":{"same":{"a":[1,{"b":null}]},"more":{"a":1,"b":2},"less":{"a":1},"other":{"a":null},"list":[1,2],"kind":[]}}`
	manifest := decode(`{"spec":{"same":{"a":[1,{"b":null}]},"more":{"a":1},"less":{"a":1,"b":2},"other":{"b":null},"list":[1],"kind":{}}}`)
	object := decode(live)
	Share(object, manifest)
	if diff := cmp.Diff(decode(live), object); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
	Field[map[string]any](manifest, "spec", "same")["mark"] = true
	if !Field[bool](object, "spec", "same", "mark") {
		t.Error("the equal part is not shared")
	}
}

func TestCounterpartTellsApartItemsOfOneName(t *testing.T) {
	item := func(name, path string) any { return map[string]any{"name": name, "mountPath": path} }
	mounts := []any{item("scratch", "/tmp"), item("scratch", "/conf"), item("data", "/data")}
	for _, c := range []struct {
		name  string
		index int
		want  any
	}{{"scratch", 1, mounts[1]}, {"data", 0, mounts[2]}, {"scratch", 2, nil}, {"other", 0, nil}} {
		if diff := cmp.Diff(c.want, Counterpart(item(c.name, ""), c.index, mounts)); diff != "" {
			t.Errorf("%s at %d (-want +got):\n%s", c.name, c.index, diff)
		}
	}
}
