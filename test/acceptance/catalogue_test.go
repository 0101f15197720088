package acceptance

import (
	"crypto/ecdh"
	"encoding/base64"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

// wireguard lets the server choose the node port. The default one derives from
// the namespace, and among this many namespaces two would meet.
const wireguard = " wireguard --set service_type=LoadBalancer"

// installCilium adds the one kind of Cilium's that WireGuard uses. It has no
// controller, so its objects only exist.
func (p *project) installCilium() {
	p.write("cilium.yaml", `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ciliumloadbalancerippools.cilium.io}
spec:
  group: cilium.io
  scope: Cluster
  names: {kind: CiliumLoadBalancerIPPool, plural: ciliumloadbalancerippools, shortNames: [ippool]}
  versions: [{name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`)
	p.kubectl("apply --server-side --validate=false -f cilium.yaml")
	p.eventually("crd/ciliumloadbalancerippools.cilium.io", `.status.conditions[?(@.type=="Established")].status`, "True")
}

func TestWireGuardKeepsItsKeysAndDataThroughDeleteAndInit(t *testing.T) {
	p := projectOn(t, sandboxtest.Shared(t)) // alone, so that its node port is free
	p.must("init wireguard").omits("warning", "unchecked")
	keys, volume := p.keys(), p.volumeOf("wireguard-data")
	p.has(volume, ".spec.persistentVolumeReclaimPolicy", "Retain")

	scalar, err := base64.StdEncoding.DecodeString(keys["wireguard-keypair/privatekey"])
	p.check(err)
	private, err := ecdh.X25519().NewPrivateKey(scalar)
	p.check(err)
	if public := base64.StdEncoding.EncodeToString(private.PublicKey().Bytes()); public != keys["wireguard-keypair/publickey"] {
		t.Errorf("the public key is %q, and the private key's is %q", keys["wireguard-keypair/publickey"], public)
	}

	before := p.get("deployments,services,configmaps,secrets,pvc", ".items[*].metadata.resourceVersion")
	p.must("init wireguard").says("nothing changed")
	p.has("deployments,services,configmaps,secrets,pvc", ".items[*].metadata.resourceVersion", before)

	p.must("delete wireguard")
	p.absent("deployment/wireguard", "service/wireguard-vpn", "service/wireguard-ui", "configmap/wireguard-env")
	p.must("init wireguard")
	if diff := cmp.Diff(keys, p.keys()); diff != "" || p.volumeOf("wireguard-data") != volume {
		t.Errorf("the volume or the keys changed:\n%s", diff)
	}
}

func TestWhatASwitchedOffTemplateMadeIsReportedAndPruned(t *testing.T) {
	p := newProject(t)
	p.installCilium()
	const pool, flipped = "ciliumloadbalancerippools/wireguard-$NS", " wireguard --set lb_ip=203.0.113.250 --set host_network=true --set port=18030"
	p.must("init wireguard --set lb_ip=203.0.113.250")

	p.must("update"+flipped).says("Service/$NS/wireguard-vpn is a leftover", "CiliumLoadBalancerIPPool/wireguard-$NS is a leftover")
	p.readOnly(3, "status wireguard").says("leftover (--prune removes it)")
	p.must("delete"+flipped).says("skipped: the template is blank", "is a leftover")
	p.exists("service/wireguard-vpn", pool)
	p.readOnly(3, "diff delete --prune"+flipped).says("Service/$NS/wireguard-vpn would be deleted")
	p.must("delete --prune" + flipped)
	p.absent("service/wireguard-vpn", pool)
	p.exists("pvc/wireguard-data", "secret/wireguard-keypair")
}

// Users' plans for WireGuard differ from the shipped one: they wait without
// naming a file, nest their steps, and restart on every update.
func TestAUsersOwnPlanRunsOnTheWireGuardTemplates(t *testing.T) {
	for mode, values := range map[string]string{
		"load balancer": " app --set lb_ip=203.0.113.251 --set storage.class=sandbox-late",
		"host network":  " app --set host_network=true --set port=18003",
	} {
		t.Run(mode, func(t *testing.T) {
			p := newProject(t)
			p.installCilium()
			p.check(os.RemoveAll(p.path("taskservs/app")))
			p.check(os.CopyFS(p.path("taskservs/app"), os.DirFS("../../taskservs/wireguard")))
			p.plan(`
				init = [keep "namespace", { action = 'bootstrap-keypair }, credentials, keep "pvc", keep "lb-ipam-pool"]
					@ std.array.map apply ["configmap-env", "deployment", "service-vpn", "service-ui"]
					@ [wait & { post = [protect "wireguard-data"] }],
				update = std.array.map apply ["configmap-env", "lb-ipam-pool", "service-vpn", "deployment"] @ restart,
				restart = [bounce "deployment" & { delay = 1, post = [wait] }],
				delete = std.array.map remove ["deployment", "service-vpn", "service-ui", "configmap-env", "lb-ipam-pool"]`)

			p.must("init" + values)
			p.has(p.volumeOf("wireguard-data"), ".spec.persistentVolumeReclaimPolicy", "Retain")
			p.must("update" + values)
			p.must("restart" + values)
			p.must("update" + values + " --set image=registry.example/wireguard:2").says("this run has rolled it out already")
			p.rollouts("wireguard", "4")
			p.must("delete" + values)
			p.has("deployments,services", ".items[*].metadata.name", "")
			p.absent("ciliumloadbalancerippools/wireguard-$NS")
		})
	}
}

func TestPostgresIsBackedUpAndKeepsItsData(t *testing.T) {
	p := newProject(t)
	p.must("init postgres")
	p.must("run backup postgres").says("Job/$NS/", " ran")
	p.must("update postgres --set storage.size=100Gi")
	p.has("pvc/data-postgres-0", ".spec.resources.requests.storage", "100Gi")
	p.must("delete postgres")
	p.exists("secret/postgres-credentials")
	p.has("pvc", `.items[?(@.metadata.annotations.planrun/protected=="true")].metadata.name`, "data-postgres-0 postgres-backups")
}
