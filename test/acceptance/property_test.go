package acceptance

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

var seeds = flag.Int("seeds", 3, "how many seeds TestAnUpdateEndsWhereAFreshInstallWould tries")

const roundsPerSeed = 6

// editable is a template in which each <<a|b|c>> is a choice.
const editable = `
apiVersion: v1
kind: ConfigMap
metadata:
  name: app
  <<|labels: {tier: a}|labels: {tier: b, team: c}>>
<<|data: {a: "1"}|data: {a: "2", b: "1"}|data: {b: ""}|binaryData: {c: AA==}>>
---
apiVersion: v1
kind: Secret
metadata: {name: app}
<<|stringData: {a: first}|stringData: {a: second, b: first}|data: {b: dGhpcmQ=}>>
---
apiVersion: v1
kind: Service
metadata:
  name: app
  <<|annotations: {note: a}|annotations: {other: b}>>
spec:
  <<|type: NodePort|type: ClusterIP>>
  <<|sessionAffinity: ClientIP>>
  selector: <<{app: app}|{app: app, tier: a}>>
  ports: <<[{port: 80}]|[{port: 80, targetPort: 8080}]|[{name: a, port: 81}]|[{name: b, port: 82}, {name: a, port: 80}]>>
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  replicas: <<0|1>>
  <<|strategy: {type: Recreate}|strategy: {rollingUpdate: {maxSurge: 2} }>>
  <<|minReadySeconds: 1|revisionHistoryLimit: 5>>
  selector: {matchLabels: {app: app} }
  template:
    metadata:
      labels: <<{app: app}|{app: app, tier: a}>>
    spec:
      <<|serviceAccountName: first|serviceAccountName: second>>
      <<|nodeSelector: {kubernetes.io/os: linux}|tolerations: [{operator: Exists}]>>
      <<|securityContext: {runAsUser: 1}|securityContext: {fsGroup: 2}|terminationGracePeriodSeconds: 5>>
      <<|volumes: [{name: v, emptyDir: {} }]|volumes: [{name: v, configMap: {name: app} }]|volumes: [{name: v, secret: {secretName: app} }]>>
      <<|initContainers: [{name: first, image: "first:1"}]>>
      containers:
        <<|- {name: sidecar, image: "sidecar:1"}>>
        - name: app
          image: <<app:1|app:2|app:latest>>
          <<|args: [a]|args: [a, b]|command: [c]>>
          <<|env: [{name: A, value: a}]|env: [{name: B, value: b}, {name: A, value: $(B)}]|env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name} } }]>>
          <<|ports: [{name: web, containerPort: 80}]|ports: [{name: web, containerPort: 81}]>>
          <<|resources: {limits: {cpu: 0.5} }|resources: {requests: {memory: 1024Mi} }>>
          <<|readinessProbe: {httpGet: {port: 80} }|readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 3}>>
`

var (
	choice        = regexp.MustCompile(`<<.*?>>`)
	editableKinds = []kube.Resource{kube.ConfigMaps, kube.Secrets, kube.Services, kube.Deployments}
)

// A story is a random life of one instance.
type story struct {
	*project
	random *rand.Rand
	picks  []int // one for each choice of the template
	// edited names the objects that a person has changed. Only these may end up unlike a fresh install's.
	edited map[string]bool
	// undone is set once a rollout has been undone, which may conflict with a later update.
	undone bool
}

// TestAnUpdateEndsWhereAFreshInstallWould mixes edits of a template with what
// else happens to objects. For a longer search, pass -seeds 100.
func TestAnUpdateEndsWhereAFreshInstallWould(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			s := &story{project: newProject(t), random: rand.New(rand.NewPCG(seed, 0)), edited: map[string]bool{}}
			s.plan(`init = [apply "all"], update = init`)
			s.picks = make([]int, len(choice.FindAllString(editable, -1)))
			s.editTemplate(1)
			s.must("init app")
			fresh := s.objects()
			for range roundsPerSeed {
				s.interfere()
				s.compare(fresh, func(string) bool { return true })
				s.editTemplate(0.3)
				s.update()
				fresh = s.freshInstall()
				s.compare(fresh, func(object string) bool { return s.edited[object] })
			}
		})
	}
}

// editTemplate makes each choice anew, with that probability.
func (s *story) editTemplate(probability float64) {
	i := -1
	s.template("all", choice.ReplaceAllStringFunc(editable, func(match string) string {
		options := strings.Split(match[2:len(match)-2], "|")
		if i++; s.random.Float64() < probability {
			pick := s.random.IntN(len(options))
			if pick != s.picks[i] {
				s.t.Logf("the template changes from %q to %q", options[s.picks[i]], options[pick])
			}
			s.picks[i] = pick
		}
		return options[s.picks[i]]
	}))
}

func (s *story) interfere() {
	s.t.Helper()
	switch s.random.IntN(8) {
	case 0, 1, 2:
		s.undoRollout()
	case 3, 4:
		tool := []string{"apply", "create --field-manager=velero", "apply --server-side --field-manager=backup"}[s.random.IntN(3)]
		s.t.Log("a restore with kubectl", tool)
		s.restore(tool, "configmap/app secret/app service/app deployment/app")
	case 5:
		s.t.Log("kubectl scale")
		s.kubectl("scale deployment/app --replicas=2")
		s.edited["Deployment"] = true
	default:
		s.editByHand()
	}
}

func (s *story) undoRollout() {
	s.t.Helper()
	s.until(func() bool {
		deployment := s.object(kube.Deployments, "app")
		return kube.Field[int64](deployment, "status", "observedGeneration") == deployment.GetGeneration()
	})
	out, err := s.tryKubectl("rollout undo deployment/app")
	if err != nil && !strings.Contains(err.Error(), "no rollout history") && !strings.Contains(err.Error(), "no last revision") {
		s.t.Fatal(err)
	}
	s.t.Log("kubectl rollout undo:", out)
	s.undone = s.undone || err == nil
}

// editByHand changes or removes a field, if the template sets it.
func (s *story) editByHand() {
	s.t.Helper()
	edits := []struct{ kind, ifDeclared, patch string }{
		{"ConfigMap", `data: {a: "`, `{"data": {"a": "by hand"}}`},
		{"ConfigMap", `data: {a: "`, `{"data": {"a": null}}`},
		{"Secret", "stringData: {a:", `{"data": {"a": "YnkgaGFuZA=="}}`},
		{"Service", "note: a", `{"metadata": {"annotations": {"note": "by hand"}}}`},
		{"Deployment", "image:", `{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "hotfix:1"}]}}}}`},
		{"Deployment", "args:", `{"spec": {"template": {"spec": {"containers": [{"name": "app", "args": ["by hand"]}]}}}}`},
		{"Deployment", "env:", `{"spec": {"template": {"spec": {"containers": [{"name": "app", "env": null}]}}}}`},
	}
	template := s.read("taskservs/app/templates/all.yaml.j2")
	for _, i := range s.random.Perm(len(edits)) {
		if edit := edits[i]; strings.Contains(template, edit.ifDeclared) {
			s.t.Log("kubectl patch", edit.kind, edit.patch)
			s.kubectl("patch "+edit.kind+"/app", "-p", edit.patch)
			s.edited[edit.kind] = true
			return
		}
	}
}

// update follows the advice of a refusal, which may only be for a conflict with what a person did.
func (s *story) update() {
	s.t.Helper()
	r := s.start("update app")
	if r.await() != 0 && (s.undone || len(s.edited) > 0) {
		r.exits(1).says("--force-conflicts", "nothing was changed")
		r = s.start("update app --force-conflicts")
	}
	s.t.Log(r.exits(0).output.String())
}

func (s *story) freshInstall() map[string]any {
	s.t.Helper()
	other := *s.project
	other.namespace = sandboxtest.Namespace(s.t)
	other.must("init app")
	return other.objects()
}

// objects returns what the template makes, by kind, less what depends on chance or on history.
func (p *project) objects() map[string]any {
	p.t.Helper()
	objects := map[string]any{}
	for _, resource := range editableKinds {
		object := p.object(resource, "app")
		annotations := object.GetAnnotations()
		for _, key := range []string{"planrun/owner", "deployment.kubernetes.io/revision", "kubectl.kubernetes.io/last-applied-configuration"} {
			delete(annotations, key)
		}
		spec := kube.Field[map[string]any](object, "spec")
		maps.DeleteFunc(spec, func(key string, _ any) bool { return strings.HasPrefix(key, "clusterIP") })
		for _, port := range kube.Field[[]any](object, "spec", "ports") {
			port.(map[string]any)["nodePort"] = port.(map[string]any)["nodePort"] != nil
		}
		objects[resource.Kind] = []any{object.GetLabels(), annotations, spec, object.Object["data"], object.Object["binaryData"]}
	}
	return objects
}

// compare wants each object to be as in a fresh install, or else status to say how it is not.
func (s *story) compare(fresh map[string]any, mayDiffer func(kind string) bool) {
	s.t.Helper()
	r := s.start("status app -o json")
	r.await()
	var status struct {
		Notes   []string
		Objects []struct{ Object, Drift string }
	}
	if err := json.Unmarshal([]byte(r.stdout.String()), &status); err != nil {
		r.fail("%v", err)
	}
	for kind, live := range s.objects() {
		name := s.expand(kind + "/$NS/app")
		drifted := slices.ContainsFunc(status.Objects, func(o struct{ Object, Drift string }) bool { return o.Object == name && o.Drift != "" })
		noted := slices.ContainsFunc(status.Notes, func(note string) bool { return strings.Contains(note, name) })
		switch diff := cmp.Diff(fresh[kind], live); {
		case diff == "" && drifted:
			r.fail("%s is as in a fresh install, yet has drifted", name)
		case diff != "" && !mayDiffer(kind):
			r.fail("the update left %s unlike a fresh install's (-fresh +live):\n%s", name, diff)
		case diff != "" && !drifted && !noted:
			r.fail("it does not say how %s differs from a fresh install's (-fresh +live):\n%s", name, diff)
		}
	}
}
