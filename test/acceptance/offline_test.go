package acceptance

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/manifest"
	"github.com/planrun/planrun/internal/validate"
	"github.com/planrun/planrun/templates"
)

// TestOfflineVerdictsAreTheServers breaks each field of some sound objects in several ways.
// Whatever validate refuses, the server must. Validate must also refuse the bad values of
// enums, and all that the server refuses of a custom resource's own fields.
func TestOfflineVerdictsAreTheServers(t *testing.T) {
	p := newProject(t)
	client, err := kube.New(p.cluster.Config)
	p.check(err)
	crd := p.objectsIn("testdata/kinds/crd.yaml")[0]
	_, err = client.Apply(t.Context(), kube.CRDs.Ref("", crd.GetName()), crd, kube.Write{})
	p.check(err)
	p.check(client.WaitForDiscovery(t.Context(), crd))
	p.kubectl("create namespace $NS")
	p.kubectl("create serviceaccount offline")
	schemas := validate.NewSchemas(crd)

	refused := 0
	for _, object := range p.objectsIn("testdata/kinds/objects.yaml") {
		resource, err := client.Resource(t.Context(), object.GroupVersionKind())
		p.check(err)
		judge := func(change string) {
			sent := object.DeepCopy()
			if spec, _ := sent.Object["spec"].(map[string]any); spec != nil && sent.GetKind() == "Pod" {
				spec["serviceAccountName"] = "offline" // the default one may not be there yet
			}
			problems := schemas.Check(sent)
			isCustom := sent.GetKind() == "Gadget" && !strings.Contains(change, "spec.object.") && !strings.Contains(change, "status")
			if change != "" && len(problems) == 0 && !isCustom && !strings.HasSuffix(change, "= Bogus") {
				return // either answer would do
			}
			_, err := client.Apply(t.Context(), resource.Ref(p.namespace, sent.GetName()), sent, kube.Write{DryRun: true})
			// The names of resources are an open set.
			isEnum := strings.HasSuffix(change, "= Bogus") && !strings.Contains(change, ".resource") && apierrors.IsInvalid(err) && strings.Contains(err.Error(), `Unsupported value: "Bogus"`)
			switch {
			case change == "" && (err != nil || len(problems) > 0):
				t.Fatalf("the %s is not sound: %v, %v", sent.GetKind(), problems, err)
			case len(problems) > 0 && err == nil:
				t.Errorf("%s with %s: the server accepts it, but validate says %q", sent.GetKind(), change, problems)
			case len(problems) == 0 && err != nil && (isCustom || isEnum):
				t.Errorf("%s with %s: validate accepts it, but the server says %v", sent.GetKind(), change, err)
			case len(problems) > 0:
				refused++
			}
		}
		judge("")
		breakEach("", object.Object, judge)
	}
	t.Logf("both refused %d broken objects", refused)
}

func (p *project) objectsIn(path string) (objects []*kube.Object) {
	content, err := os.ReadFile(path)
	p.check(err)
	documents, err := manifest.Parse(path, &templates.Output{Text: string(content)})
	p.check(err)
	for _, document := range documents {
		objects = append(objects, &kube.Object{Object: document.Content})
	}
	return objects
}

// breakEach changes a value in place, calls judge, and puts it back, for every field within it.
func breakEach(path string, value any, judge func(change string)) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if _, isText := item.(string); isText {
				value[i] = "Bogus"
				judge(fmt.Sprintf("%s[%d] = Bogus", path, i))
				value[i] = item
			}
			breakEach(fmt.Sprintf("%s[%d]", path, i), item, judge)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if path == "" && slices.Contains([]string{"apiVersion", "kind", "metadata"}, key) {
				continue
			}
			inner, field := strings.TrimPrefix(path+"."+key, "."), value[key]
			delete(value, key)
			judge("no " + inner)
			others := []any{nil, "Bogus"}
			if _, isNumber := field.(int64); isNumber {
				others = append(others, int64(70000))
			}
			for _, other := range others {
				value[key] = other
				judge(fmt.Sprintf("%s = %v", inner, other))
			}
			value[key] = field
			breakEach(inner, field, judge)
		}
		value["bogus"] = true
		judge(path + ".bogus = true")
		delete(value, "bogus")
	}
}
