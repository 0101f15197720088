package cluster_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/cluster/topology"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/ssh/sshtest"
	"github.com/planrun/planrun/internal/state"
)

// applyHeld starts an apply, and returns once it waits in an operation on the host. finish lets it go on.
func (f *fixture) applyHeld(host *sshtest.Server, operation string) (finish func() error) {
	f.t.Helper()
	host.Write("hold-"+operation, "")
	c, done := f.open(), make(chan error, 1)
	go func() {
		_, err := c.Apply(f.t.Context(), func(topology.Plan) {})
		done <- err
	}()
	for !strings.Contains(host.Read("log"), operation) {
		select {
		case err := <-done:
			f.t.Fatalf("apply ended early: %v", err)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return func() error {
		f.remove(host, "hold-"+operation)
		return <-done
	}
}

// checkOutAgain moves later runs to a folder of their own.
func (f *fixture) checkOutAgain() {
	content, err := os.ReadFile(f.file())
	f.must(err)
	f.dir = f.t.TempDir()
	f.must(os.WriteFile(f.file(), content, 0o600))
}

func (f *fixture) leaseRef() kube.Ref {
	return kube.Leases.Ref("kube-system", "planrun.cluster."+f.name)
}

func (f *fixture) lease() *kube.Object {
	lease, err := f.kube.Get(f.t.Context(), f.leaseRef())
	f.must(err)
	return lease
}

// giveLease makes it that of a run that never renews it.
func (f *fixture) giveLease(holder string) {
	lease := f.leaseRef().New()
	lease.Object["spec"] = map[string]any{"holderIdentity": holder, "leaseDurationSeconds": int64(1)}
	var err error
	if f.lease() == nil {
		_, err = f.kube.Create(f.t.Context(), f.leaseRef(), lease, kube.Write{})
	} else {
		_, err = f.kube.Merge(f.t.Context(), f.leaseRef(), lease.Object, kube.Write{})
	}
	f.must(err)
}

func TestARunFromAnotherCheckoutIsRefusedFromTheFoundingOn(t *testing.T) {
	f := newFixture(t, 2)
	f.declare("pools.web.replicas = 1")
	finish := f.applyHeld(f.hosts[1], "join")
	f.checkOutAgain()
	f.options.Lease = time.Second
	f.wantError(f.tryApply(t.Context()), "another planrun is changing this cluster: "+state.Whoami()+" (cluster apply")
	f.wantError(f.tryDestroy(), "another planrun is changing this cluster")
	if status := f.status(); !status.Busy {
		t.Errorf("got %+v", status)
	}
	f.must(finish())
	f.wantLog("found control-plane-1", "join web-2")
	if f.lease() != nil {
		t.Error("the Lease was not given back")
	}
}

func TestTheLeaseOfAKilledRunIsWatchedForItsLengthAndThenTaken(t *testing.T) {
	f := newFixture(t, 2)
	f.declare("")
	f.apply()
	f.giveLease("someone")
	for f.status().Busy {
		time.Sleep(100 * time.Millisecond)
	}
	var waited bool // as it must: an API server that was down makes a live run's Lease look like this
	f.options.Lease, f.options.Report = 3*time.Second, func(event engine.Event) {
		waited = waited || event.Message == "waiting for the lock, held by someone"
	}
	f.declare("pools.web.replicas = 1")
	f.apply()
	if !waited {
		t.Error("it was taken at once")
	}
}

func TestARunOutlastsTheRestartOfItsAPIServerAndStopsOnlyForARival(t *testing.T) {
	f := newFixture(t, 2)
	f.declare("pools.web.replicas = 1")
	f.apply()
	f.wantLog()
	f.options.Lease = 2 * time.Second
	f.declare(`pools.web.replicas = 1, values.flavour = "new"`)
	finish := f.applyHeld(f.hosts[0], "update")
	f.remove(f.hosts[0], "serving")
	time.Sleep(2 * f.options.Lease)
	f.must(finish())
	f.wantLog("update control-plane-1", "update web-2")

	f.declare(`pools.web.replicas = 1, values.flavour = "newer"`)
	finish = f.applyHeld(f.hosts[0], "update")
	f.giveLease("someone")
	time.Sleep(f.options.Lease)
	f.wantError(finish(), state.ErrLockLost.Error())
	f.wantLog("update control-plane-1", "")
}

func TestTheLeaseIsKeptWhileTheServerThatGaveItIsReplaced(t *testing.T) {
	f := newFixture(t, 2)
	// The first host has an API server of its own, which goes when the host is wiped.
	shared := f.admin.Host
	f.admin.Host = f.gate(shared, func() bool { return f.hosts[0].Read("installed") != "" })
	f.writeKubeconfig(f.hosts[0])
	f.declare("")
	f.apply()
	f.admin.Host = shared
	f.writeKubeconfig(f.hosts[0]) // for the worker that it becomes
	f.declare(`class.control_plane.machine.hosts = ["h2"], pools.web.replicas = 1`)
	finish := f.applyHeld(f.hosts[0], "join")
	for before, deadline := f.lease().GetResourceVersion(), time.Now().Add(time.Minute); f.lease().GetResourceVersion() == before; {
		time.Sleep(100 * time.Millisecond)
		if time.Now().After(deadline) {
			t.Fatal("the Lease is no longer renewed")
		}
	}
	f.must(finish())
	f.wantNodes("control-plane-2", "web-3")
}

func TestARunThatCannotWriteTheLeaseWarnsAndGoesOn(t *testing.T) {
	f := newFixture(t, 1)
	f.declare("")
	f.apply()
	admit := func(kind, plural, spec string) {
		f.create(kube.Resource{Group: "admissionregistration.k8s.io", Version: "v1", Kind: kind, Plural: plural},
			`{apiVersion: admissionregistration.k8s.io/v1, kind: `+kind+`, metadata: {name: NAME}, spec: `+spec+`}`)
	}
	admit("ValidatingAdmissionPolicy", "validatingadmissionpolicies", `{validations: [{expression: "false"}], matchConstraints: {resourceRules: [
		{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: [leases], resourceNames: [planrun.cluster.NAME]}]}}`)
	admit("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", `{policyName: NAME, validationActions: [Deny]}`)
	for err := error(nil); err == nil; time.Sleep(100 * time.Millisecond) {
		_, err = f.kube.Create(t.Context(), f.leaseRef(), f.leaseRef().New(), kube.Write{DryRun: true})
	}
	var warned bool
	f.options.Report = func(event engine.Event) {
		warned = warned || event.Type == engine.EventWarning && strings.Contains(event.Message, "nothing to keep out a run from another checkout")
	}
	f.must(f.tryDestroy())
	if !warned {
		t.Error("there was no warning")
	}
}
