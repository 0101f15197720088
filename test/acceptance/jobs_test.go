package acceptance

import (
	"os"
	"testing"
)

// withStuckJob gives the project an operation whose Job cannot start until the Secret "key" exists.
func withStuckJob(t *testing.T) *project {
	p := newProject(t)
	p.edit("job", "      restartPolicy", "          env: [{name: KEY, valueFrom: {secretKeyRef: {name: key, key: key} } }]\n      restartPolicy")
	p.plan(`init = [apply "config"], update = init, migrate = [on 'job "job"]`)
	p.must("init app")
	return p
}

func TestTheJobOfARunThatHasEndedDoesNotStartByItself(t *testing.T) {
	for name, end := range map[string]func(p *project){
		"interrupted": func(p *project) {
			r := p.start("run migrate app --fail-after 5m").says("waiting for Job")
			r.signal(os.Interrupt)
			r.exits(130).says("suspended Job/$NS/migrate")
		},
		"failed": func(p *project) { p.fails("run migrate app --fail-after 1s").says("suspended Job/$NS/migrate") },
		"killed": func(p *project) {
			p.start("run migrate app --fail-after 5m").says("waiting for Job").kill()
			p.must("update app").says("suspended Job/$NS/migrate")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := withStuckJob(t)
			end(p)
			p.has("job/migrate", ".spec.suspend", "true")
			p.eventually("pods", ".items[*].metadata.name", "")
			abandoned := p.get("job/migrate", ".metadata.uid")

			p.kubectl("create secret generic key --from-literal=key=value")
			p.must("run migrate app").says("Job/$NS/migrate ran")
			p.has("job/migrate", ".status.succeeded", "1")
			if p.get("job/migrate", ".metadata.uid") == abandoned {
				t.Error("the suspended Job was not replaced")
			}
		})
	}
}

func TestAJobWhoseClaimDoesNotExistIsRefused(t *testing.T) {
	p := newProject(t)
	p.edit("job", "      restartPolicy", "      volumes: [{name: data, persistentVolumeClaim: {claimName: data} }]\n      restartPolicy")
	p.plan(`init = [apply "config"], restore = [on 'job "job"], backup = [apply "claim", on 'job "job"]`)
	p.must("init app")
	p.readOnly(1, "run restore app --timeout 30s").says("could never start", "PersistentVolumeClaim/$NS/data")
	p.must("run backup app")
	p.must("run restore app")
}
