package acceptance

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planrun/planrun/internal/kube"
)

// A picture is what a namespace holds, by object, less what differs by chance.
type picture map[string]string

var byChance = regexp.MustCompile(`pvc-[0-9a-f-]{36}|"(clusterIPs?|nodePort|healthCheckNodePort|kubectl.kubernetes.io/restartedAt)":[^,}]+`)

func (p *project) client() *kube.Client {
	p.t.Helper()
	client, err := kube.New(p.cluster.Config)
	p.check(err)
	return client
}

func (p *project) list(resource kube.Resource) []*kube.Object {
	p.t.Helper()
	objects, err := p.client().List(p.t.Context(), resource, p.namespace, "")
	p.check(err)
	return objects
}

func (p *project) picture() picture {
	p.t.Helper()
	seen := picture{}
	for _, resource := range []kube.Resource{kube.Deployments, kube.Services, kube.ConfigMaps, kube.Claims, kube.Leases} {
		for _, object := range p.list(resource) {
			generation := object.GetGeneration() // one more would be a second restart
			encoded, err := json.Marshal([]any{generation, object.GetLabels(), object.GetAnnotations(), object.Object["spec"], object.Object["data"]})
			p.check(err)
			seen[resource.Kind+"/"+object.GetName()] = byChance.ReplaceAllString(strings.ReplaceAll(string(encoded), p.namespace, "NS"), "")
		}
	}
	for _, secret := range p.list(kube.Secrets) {
		seen["Secret/"+generatedName.ReplaceAllString(secret.GetName(), "*")] += fmt.Sprint(slices.Sorted(maps.Keys(kube.SecretData(secret))))
	}
	delete(seen, "ConfigMap/kube-root-ca.crt")
	seen["Namespace"] = strings.ReplaceAll(p.get("namespace/$NS", ".metadata['labels','annotations']"), p.namespace, "NS")
	seen["PersistentVolume"] = p.get(p.volumeOf("wireguard-data"), ".spec.persistentVolumeReclaimPolicy")

	for line := range strings.Lines(p.must("history wireguard -o json").stdout.String()) {
		var revision struct {
			Revision          int
			Operation, Status string
			Restorable        bool
		}
		p.check(json.Unmarshal([]byte(line), &revision))
		seen["history"] += fmt.Sprint(revision)
	}
	return seen
}

// keys returns the stored keys and credentials.
func (p *project) keys() map[string]string {
	p.t.Helper()
	keys := map[string]string{}
	for _, secret := range p.list(kube.Secrets) {
		for key, value := range kube.SecretData(secret) {
			if !strings.HasPrefix(secret.GetName(), "planrun.") {
				keys[secret.GetName()+"/"+key] = string(value)
			}
		}
	}
	return keys
}
