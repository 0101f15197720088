package acceptance

import (
	"os"
	"strings"
	"testing"
)

func TestAProtectedClaimThatHasGoneIsNotMadeAgainEmpty(t *testing.T) {
	for file, claim := range map[string]string{"claim": "data", "statefulset": "data-db-0"} {
		t.Run(file, func(t *testing.T) {
			p := newProject(t)
			p.plan(`init = [apply "` + file + `", await "` + file + `", protect "` + claim + `"], delete = [remove "statefulset"]`)
			lose := func() {
				p.must("delete app")
				p.kubectl("delete pvc/" + claim)
			}
			p.must("init app")
			volume := p.volumeOf(claim)
			lose()
			p.readOnly(3, "status app").says("still holds its data")
			p.kubectl("delete secret/planrun.app.state") // the volume is record enough
			p.byHand(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: other, annotations: {planrun/protected: "true"}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
			p.must("unprotect app other").says("revision 1")
			p.readOnly(1, "init app").says(strings.TrimPrefix(volume, "pv/")+" still holds its data", `-p '{"spec":{"claimRef":{"uid":null}}}'`)

			p.kubectl("patch "+volume, "-p", `{"spec":{"claimRef":{"uid":null}}}`)
			p.must("init app")
			if got := p.volumeOf(claim); got != volume {
				t.Errorf("the claim has %s, want %s again", got, volume)
			}

			lose()
			p.must("unprotect app " + claim)
			p.must("init app")
			p.exists(volume)
		})
	}
}

func TestUnprotectLeavesTheClaimOfAnotherInstancesStatefulSet(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.plan(`init = [apply "statefulset", wait, protect "data-db-0"]`)
	p.must("init app --set name=db --set selector=db")

	p.fails("unprotect app data-db-0").says("holds the data of the taskserv instance $NS/db")
	p.has("pvc/data-db-0", ".metadata.annotations.planrun/protected", "true")
	p.has(p.volumeOf("data-db-0"), ".metadata.annotations.planrun/protected", "true")
	p.must("unprotect db data-db-0")
	p.has("pvc/data-db-0", ".metadata.annotations.planrun/protected", "")
}

func TestAProtectedClaimInTroubleIsReported(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "statefulset", wait, protect "data-db-0"], restart = [bounce "statefulset"], backup = [on 'job "job"]`)
	p.must("init app")
	p.kubectl("annotate pvc/data-db-0 planrun/protected-")
	p.readOnly(3, "status app").says("data-db-0 has lost its protection")
	p.must("init app")

	p.kubectl("delete pvc/data-db-0 --wait=false")
	p.readOnly(3, "status app").says("data-db-0 is being deleted")
	p.readOnly(1, "restart app").says("data-db-0 is being deleted")
	p.must("run backup app").says("warning: the protected", "Job/$NS/migrate ran")

	volume, old := p.get("pvc/data-db-0", ".spec.volumeName"), p.get("pvc/data-db-0", ".metadata.uid")
	p.kubectl("delete pod/db-0")
	p.until(func() bool { uid := p.get("pvc/data-db-0", ".metadata.uid"); return uid != old && uid != "" })
	p.readOnly(3, "status app").says("is not the claim that was protected, whose data is still on PersistentVolume/" + volume)
	for _, command := range []string{"init app", "run backup app"} {
		p.readOnly(1, command).says("is not the claim that was protected")
	}
}

func TestASecretStaysWhileARetainedVolumeNeedsIt(t *testing.T) {
	p := newProject(t)
	p.template("secret", `{apiVersion: v1, kind: Secret, metadata: {name: app-credentials}}`)
	p.plan(`init = [apply "namespace", credentials, apply "claim", await "claim", protect "data"], delete = [remove "namespace"]`)
	p.must("init app")
	p.kubectl("delete pvc/data")
	p.readOnly(1, "delete app").says("the data in PersistentVolume/", "was written with Secret/app-credentials")
	p.plan(`delete = [remove "secret"]`)
	p.readOnly(1, "delete app").says("the data in PersistentVolume/", "was written with Secret/app-credentials")
}

func TestDataIsTiedToItsSecretsThoughTheFirstRunNeverEnds(t *testing.T) {
	for _, c := range []struct {
		steps  string
		signal os.Signal
	}{
		{`apply "claim", apply "deployment"`, os.Kill},
		{`apply "statefulset"`, os.Kill},
		{`apply "statefulset"`, os.Interrupt},
	} {
		t.Run(c.steps+" "+c.signal.String(), func(t *testing.T) {
			p := newProject(t)
			p.template("secret", `{apiVersion: v1, kind: Secret, metadata: {name: app-credentials}}`)
			p.plan(`init = [credentials, ` + c.steps + `, wait], delete = [remove "secret"]`)
			r := p.start("init app --set simulate=manual").says("waiting for")
			p.until(func() bool { return p.get("pods", ".items[*].metadata.name") != "" })
			r.signal(c.signal)
			r.await()
			p.fails("delete app").says("was written with Secret/app-credentials")
			p.kubectl("delete secret/app-credentials")
			p.fails("init app").says("app-credentials is gone")
		})
	}
}
