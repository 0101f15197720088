package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/templates"
)

// verify fails unless the cluster holds every field of the job's manifests, and
// its Deployments are available.
func (j job) verify(ctx context.Context, client *kube.Client) error {
	live := map[kube.ID]*kube.Object{}
	list := func(resource kube.Resource) error {
		objects, err := client.List(ctx, resource, "", map[string]string{"": "app=bench"}[j.kind])
		for _, object := range objects {
			live[kube.IDOf(object)] = object
		}
		return err
	}
	// These come first, so that a tool that did not wait has no time to be lucky.
	if err := list(kube.Deployments); err != nil {
		return err
	}
	wanted, err := j.objects()
	if err != nil {
		return err
	}
	listed := map[schema.GroupVersionKind]bool{{Group: "apps", Version: "v1", Kind: "Deployment"}: true}
	for _, object := range wanted {
		if kind := object.GroupVersionKind(); !listed[kind] {
			listed[kind] = true
			resource, err := client.Resource(ctx, kind)
			if err == nil {
				err = list(resource)
			}
			if err != nil {
				return err
			}
		}
		id := kube.IDOf(object)
		if live[id] == nil {
			id = id.ClusterWide() // a chart may give any object a namespace
		}
		switch {
		case live[id] == nil:
			return fmt.Errorf("%s does not exist", id)
		case j.path == "" && !holds(live[id].Object, object.Object): // a real chart may draw by chance
			return fmt.Errorf("%s differs from its manifest", id)
		case id.Is(kube.Deployments) && kube.Field[int64](live[id], "status", "availableReplicas") == 0:
			return fmt.Errorf("%s is not available", id)
		}
	}
	return nil
}

func (j job) objects() (objects []*kube.Object, err error) {
	if j.kind != "" && j.chart != "service" {
		return j.objectsOfSource()
	}
	for _, namespace := range j.namespaces() {
		text, err := j.render(namespace)
		if err != nil {
			return nil, err
		}
		documents, err := manifest.Parse(j.chart, &templates.Output{Text: text})
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			objects = append(objects, &kube.Object{Object: document.Content})
		}
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("the chart %s renders nothing", j.chart)
	}
	return objects, nil
}

// objectsOfSource has Helm render a chart, or else reads the manifests.
func (j job) objectsOfSource() (objects []*kube.Object, err error) {
	namespace := j.namespaces()[0]
	command := exec.Command("sh", "-c", `for file in "$0"/*; do echo ---; cat "$file"; done`, j.source())
	if j.kind == "chart" {
		command = exec.Command("helm", "template", j.chart, j.source(), "-n", namespace, "--include-crds", "--no-hooks", "--values", cmp.Or(j.values, os.DevNull))
	}
	text, err := command.Output()
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(text), 4096); err == nil; {
		var raw json.RawMessage
		err = decoder.Decode(&raw)
		value, _ := kube.DecodeJSON(raw)
		content, isObject := value.(map[string]any)
		if !isObject {
			continue
		}
		object := &kube.Object{Object: content}
		if !kube.IDOf(object).Is(kube.CRDs) {
			object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		}
		objects = append(objects, object)
	}
	if errors.Is(err, io.EOF) && len(objects) > 0 {
		return objects, nil
	}
	return nil, fmt.Errorf("reading the objects of %s: %w", j.source(), err)
}

// storedKiB is the size of the revisions that planrun keeps of the job's first instance.
func (j job) storedKiB(ctx context.Context, client *kube.Client) (int, error) {
	size := 0
	_, err := client.Each(ctx, kube.Secrets, j.namespaces()[0], metav1.ListOptions{FieldSelector: "type=planrun/snapshot"}, func(secret *kube.Object) {
		size += len(kube.SecretData(secret)["payload"])
	})
	return size >> 10, err
}

// holds reports whether live has all that is wanted. It may have more.
func holds(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, field := range wanted {
			if !holds(fields[key], field) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		for i, item := range wanted {
			if len(items) != len(wanted) || !holds(items[i], item) {
				return false
			}
		}
		return true
	}
	return live == wanted
}

// damage deletes the job's last ConfigMap, for a tool to notice.
func (j job) damage(ctx context.Context, client *kube.Client) error {
	objects, err := j.objects()
	var last kube.Ref
	for _, object := range objects {
		if kube.IDOf(object).Is(kube.ConfigMaps) {
			last = kube.ConfigMaps.Ref(object.GetNamespace(), object.GetName())
		}
	}
	if err != nil {
		return err
	}
	return client.Delete(ctx, last, metav1.DeleteOptions{})
}
