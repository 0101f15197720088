package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/planrun/planrun/internal/fanout"
)

// APIs lists what the server serves, as GROUP/VERSION and as GROUP/VERSION/KIND.
// An aggregated API that is down is left out.
func (c *Client) APIs(ctx context.Context) ([]string, error) {
	paths, found := []string{"/api", "/apis"}, make([][]string, 2)
	err := fanout.All(len(paths), len(paths), func(i int) error {
		const aggregated = "application/json;g=apidiscovery.k8s.io;as=APIGroupDiscoveryList;v="
		body, err := c.rest.Get().AbsPath(paths[i]).SetHeader("Accept", aggregated+"v2,"+aggregated+"v2beta1").DoRaw(ctx)
		var list discoveryv2.APIGroupDiscoveryList
		if err = cmp.Or(err, json.Unmarshal(body, &list)); err != nil {
			return fmt.Errorf("listing the APIs, which takes Kubernetes 1.27 or later: %w", unwrapURLError(err))
		}
		for _, group := range list.Items {
			for _, version := range group.Versions {
				name := path.Join(group.Name, version.Version)
				found[i] = append(found[i], name)
				for _, resource := range version.Resources {
					if resource.ResponseKind != nil {
						found[i] = append(found[i], name+"/"+resource.ResponseKind.Kind)
					}
				}
			}
		}
		return nil
	})
	return slices.Concat(found...), fanout.First(err)
}

// APIsOf lists what a CRD adds to [Client.APIs].
func APIsOf(crd *Object) (apis []string) {
	for _, kind := range servedKinds(crd) {
		name := kind.GroupVersion().String()
		apis = append(apis, name, name+"/"+kind.Kind)
	}
	return apis
}

// servedKinds returns a CRD's kind in each version that is served.
func servedKinds(crd *Object) (kinds []schema.GroupVersionKind) {
	for _, item := range Field[[]any](crd, "spec", "versions") {
		if version, _ := item.(map[string]any); version["served"] == true {
			kinds = append(kinds, DefinedBy(crd).WithVersion(fmt.Sprint(version["name"])))
		}
	}
	return kinds
}
