package acceptance

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/planrun/planrun"
	"github.com/planrun/planrun/internal/kube"
)

// A picture is what a namespace holds, by object, less what differs by chance.
type picture map[string]string

var byChance = regexp.MustCompile(`pvc-[0-9a-f-]{36}|"(clusterIPs?|nodePort|healthCheckNodePort|kubectl.kubernetes.io/restartedAt|planrun/run|(batch.kubernetes.io/)?controller-uid)":[^,}]+`)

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

func (p *project) object(resource kube.Resource, name string) *kube.Object {
	p.t.Helper()
	object, err := p.client().Get(p.t.Context(), resource.Ref(p.namespace, name))
	p.check(err)
	if object == nil {
		p.t.Fatalf("%s %q does not exist", resource.Kind, name)
	}
	return object
}

func (p *project) picture(taskserv string, pods *podCounter) picture {
	p.t.Helper()
	seen := picture{"pods created": strconv.Itoa(pods.created())}
	for _, resource := range []kube.Resource{kube.Deployments, kube.StatefulSets, kube.Jobs, kube.Services, kube.ConfigMaps, kube.Claims, kube.Leases} {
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
	namespace := p.object(kube.Namespaces, p.namespace)
	seen["Namespace"] = strings.ReplaceAll(fmt.Sprint(namespace.GetLabels(), namespace.GetAnnotations()), p.namespace, "NS")
	for _, claim := range p.list(kube.Claims) {
		name, _, _ := unstructured.NestedString(claim.Object, "spec", "volumeName")
		policy, _, _ := unstructured.NestedString(p.object(kube.Volumes, name).Object, "spec", "persistentVolumeReclaimPolicy")
		seen["PersistentVolume of "+claim.GetName()] = policy
	}

	for _, revision := range results[planrun.Revision](p.must("history -o json "+taskserv), "revision") {
		seen["history"] += fmt.Sprintln(revision.Number, revision.Operation, revision.Status, revision.Restorable)
	}
	return seen
}

// A podCounter counts the pods that are created in a namespace. One too many
// means that a Job ran twice, or that a server was restarted.
type podCounter struct {
	project *project
	events  <-chan watch.Event
	known   map[types.UID]bool
	count   int
}

func (p *project) countPods() *podCounter {
	p.t.Helper()
	pods := dynamic.NewForConfigOrDie(p.cluster.Config).Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(p.namespace)
	list, err := pods.List(p.t.Context(), metav1.ListOptions{})
	p.check(err)
	watcher, err := pods.Watch(p.t.Context(), metav1.ListOptions{ResourceVersion: list.GetResourceVersion()})
	p.check(err)
	p.t.Cleanup(watcher.Stop)
	counter := &podCounter{project: p, events: watcher.ResultChan(), known: map[types.UID]bool{}}
	for _, pod := range list.Items {
		counter.known[pod.GetUID()] = true
	}
	return counter
}

// created first reads the watch as far as the newest pod that exists.
func (c *podCounter) created() int {
	t := c.project.t
	t.Helper()
	for _, pod := range c.project.list(kube.Pods) {
		for !c.known[pod.GetUID()] {
			select {
			case event := <-c.events:
				object, ok := event.Object.(metav1.Object)
				if !ok {
					t.Fatalf("the watch of pods ended: %v", event)
				}
				if event.Type == watch.Added {
					c.known[object.GetUID()] = true
					c.count++
				}
			case <-time.After(patience):
				t.Fatalf("the watch never showed pod %s", pod.GetName())
			}
		}
	}
	return c.count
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
