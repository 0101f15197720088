//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/planrun/planrun/test/lab"
)

const web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: ` + lab.BusyboxImage + `
          command: [sh, -c, 'sleep 2; echo hello >/tmp/index.html; exec httpd -f -p 8080 -h /tmp']
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 10}
      # Together on one Node, only the budget keeps a drain from taking both.
      affinity:
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 8080}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
`

// deployWeb returns a function that tells the fewest replicas that have been available since.
func (s *site) deployWeb() (fewest func() int) {
	s.kubectl(web, "apply", "--filename", "-")
	s.kubectl("", "rollout", "status", "deployment/web", "--timeout", "3m")
	watch := s.command(s.t.Context(), "kubectl", "get", "deployment/web", "--watch", "--output", `jsonpath=0{.status.availableReplicas} `)
	counts := &lockedBuffer{}
	watch.Stdout = counts
	s.must(watch.Start())
	s.eventually("the watch to begin", func() bool { return counts.String() != "" })
	return func() int {
		_ = watch.Process.Kill()
		_ = watch.Wait()
		s.t.Logf("available replicas: %s", counts)
		least := 2
		for count := range strings.FieldsSeq(counts.String()) {
			least = min(least, int(count[len(count)-1]-'0'))
		}
		return least
	}
}

// reachWeb asks the Service from a host that runs none of its pods, so through the pod network.
func (s *site) reachWeb(host string) {
	s.t.Helper()
	url := "http://" + s.get("service web", "{.spec.clusterIP}") + ":8080"
	if page := s.on(host, "curl -sS --max-time 3 --retry 30 --retry-delay 1 --retry-all-errors "+url); page != "hello" {
		s.t.Errorf("the Service answered %q", page)
	}
}

// addVolumes gives the cluster local volumes on a Node.
func (s *site) addVolumes(node string, count int) {
	s.t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", s.kubeconfig())
	s.must(err)
	host := s.hosts[s.machine(node).Host]
	for range count {
		s.must(host.AddVolume(s.t.Context(), dynamic.NewForConfigOrDie(config), node))
	}
}

// wireGuard runs the catalogue's taskserv with its data on a Node, and connects from a spare host.
// It returns a function that connects again.
func (s *site) wireGuard(node, client string) (reconnect func() error) {
	var peer lab.Peer
	secret := func(name, key string) string {
		value, err := base64.StdEncoding.DecodeString(s.get("--namespace wireguard secret "+name, "{.data."+key+"}"))
		s.must(err)
		return string(value)
	}
	var publicKey string
	reconnect = func() error { return s.hosts[client].PingThrough(s.t.Context(), peer, publicKey) }
	connect := func() {
		s.t.Helper()
		s.must(reconnect())
	}
	image := " wireguard --set image=" + lab.WireGuardImage

	s.step("up brings WireGuard to the environment's cluster, and a client connects", func() {
		s.addVolumes(node, 1)
		s.write("planrun.ncl", fmt.Sprintf(`{
			services.vpn = { taskserv = "wireguard", values.image = %q },
			environments.lab.cluster = "cluster.ncl",
		}`, lab.WireGuardImage))
		up := s.command(s.t.Context(), "planrun", "up", "--env", "lab")
		up.Env = append(up.Env, "KUBECONFIG=/dev/null")
		if out, err := up.CombinedOutput(); err != nil {
			s.t.Fatalf("up: %v\n%s", err, out)
		}
		publicKey = secret("wireguard-keypair", "publickey")
		ui := s.get("--namespace wireguard service wireguard-ui", "{.spec.clusterIP}:{.spec.ports[0].port}")
		var err error
		peer, err = s.hosts[s.machine(node).Host].AddPeer(s.t.Context(), ui, "admin", secret("wireguard-credentials", "password"))
		s.must(err)
		connect()
	})
	s.step("the client connects after update", func() {
		s.planrun("update" + image + " --set mtu=1280")
		connect()
	})
	s.step("the client connects after delete and init", func() {
		s.planrun("delete" + image)
		s.planrun("init" + image)
		connect()
	})
	s.step("a crash loop is diagnosed with its real log", func() {
		s.write("crash.yaml", "image: "+lab.BusyboxImage+"\nrun_as_user: 1000\ncommand: [sh, -c, 'echo no database on port $((5000 + 432)); exit 3']\n")
		s.exits(1, "init webapp --values crash.yaml --fail-after 5s", "no database on port 5432")
		s.planrun("delete webapp --values crash.yaml")
	})
	return reconnect
}
