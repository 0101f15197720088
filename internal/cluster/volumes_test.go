package cluster_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
)

// create makes an object that is named after the cluster.
func (f *fixture) create(resource kube.Resource, manifest string) {
	f.t.Helper()
	object := &kube.Object{}
	f.must(yaml.Unmarshal([]byte(strings.NewReplacer("NAME", f.name, "\t", " ").Replace(manifest)), object))
	_, err := f.kube.Create(f.t.Context(), resource.Ref("default", f.name), object, kube.Write{})
	f.must(err)
}

// protect ties a protected claim's volume to a machine.
func (f *fixture) protect(machine string) {
	f.protectVolume(`local: {path: /data},
		nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [NAME-` + machine + `]}]}]}}`)
}

func (f *fixture) protectVolume(source string) {
	f.create(kube.Volumes, `{apiVersion: v1, kind: PersistentVolume, metadata: {name: NAME}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], `+source+`}}`)
	f.create(kube.Claims, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: NAME, annotations: {planrun/protected: "true"}},
		spec: {volumeName: NAME, storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
}

func TestAProtectedVolumeKeepsItsHost(t *testing.T) {
	f := newFixture(t, 3)
	f.declare("pools.web.replicas = 2")
	f.apply()
	f.protect("web-3")
	f.declare("pools.web.replicas = 1")
	f.apply()
	f.wantNodes("control-plane-1", "web-3")

	f.declare("")
	f.wantError(f.tryApply(t.Context()), "protected claim default/"+f.name)
	f.wantError(f.tryDestroy(), "--destroy-volumes")
	f.wantLog()
	f.options.DestroyVolumes = true
	f.wantError(f.open().Destroy(t.Context(), func(topology.Plan) error { return errors.New("no") }), "no")
	f.wantLog("", "", "")
	f.must(f.tryDestroy())
	f.wantLog("delete control-plane-1", "", "delete web-3")
	if _, err := os.Stat(f.stateFile("")); err == nil || f.hosts[0].Read("planrun/machine.json") != "" {
		t.Error("the state or a claim is left")
	}
}

func TestAMachineWithAProtectedVolumeIsNotGivenUpOn(t *testing.T) {
	f := newFixture(t, 3)
	f.declare("pools.web.replicas = 1")
	f.apply()
	f.protect("web-2")
	f.notReady("web-2")
	f.hosts[1].Write("fail-restart", "")
	f.hosts[1].Write("fail-update", "")
	f.wantError(f.tryApply(t.Context()), "told to fail")
	f.remove(f.hosts[1], "fail-restart")
	f.apply()
	f.wantNodes("control-plane-1", "web-2")

	f.remove(f.hosts[1], "planrun") // its Node is still Ready
	f.wantError(f.tryApply(t.Context()), "protected claim")
}

func TestAMachineThatCanBeNeitherMendedNorReplacedHoldsUpNoOther(t *testing.T) {
	for name, injectFailure := range map[string]func(*fixture){
		"its host is dead": func(f *fixture) { f.hosts[1].Stop() },
		"no repair helps":  func(f *fixture) { f.hosts[1].Write("fail-restart", ""); f.hosts[1].Write("fail-update", "") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 4)
			f.declare("pools.db.replicas = 1")
			f.apply()
			f.protect("db-2")
			f.notReady("db-2")
			injectFailure(f)
			f.declare("pools.db.replicas = 2, pools.web.replicas = 1")
			f.wantError(f.tryApply(t.Context()), "db-2 on h2 is down", "--destroy-volumes")
			f.wantNodes("control-plane-1", "db-2", "db-4", "web-3")
		})
	}
}

func TestAVolumeThatIsTiedByALabelIsProtected(t *testing.T) {
	f := newFixture(t, 2)
	f.declare(`pools.db = { replicas = 1, labels.disk = "` + f.name + `" }`)
	f.apply()
	f.protectVolume(`local: {path: /data}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: In, values: [NAME]}]}]}}`)
	f.wantError(f.tryDestroy(), "db-2 must go", "protected claim default/"+f.name)
}

func TestAHostPathVolumeIsWhereItsPodIsOrElseAnywhere(t *testing.T) {
	f := newIsolatedFixture(t, 3)
	f.declare("pools.web.replicas = 2")
	f.apply()
	f.protectVolume("hostPath: {path: /data}")
	t.Cleanup(func() {
		_, err := f.kube.Merge(context.Background(), kube.Claims.Ref("default", f.name), map[string]any{"metadata": map[string]any{"annotations": nil}}, kube.Write{})
		f.must(err)
	})
	f.declare("pools.web.replicas = 1")
	f.wantError(f.tryApply(t.Context()), "protected claim default/"+f.name)

	f.create(kube.Pods, `{apiVersion: v1, kind: Pod, metadata: {name: NAME}, spec: {nodeName: NAME-web-3,
		containers: [{name: db, image: db}], volumes: [{name: data, persistentVolumeClaim: {claimName: NAME}}]}}`)
	f.apply()
	f.wantNodes("control-plane-1", "web-3")
	f.wantError(f.tryDestroy(), "web-3 must go", "protected claim default/"+f.name)
}
