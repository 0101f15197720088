package tumblebug_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/secret"
	"github.com/planrun/planrun/internal/tumblebug"
	double "github.com/planrun/planrun/internal/tumblebug/tumblebugtest"
)

// A fixture is the driver under the provider that makes its calls safe to repeat.
type fixture struct {
	*double.Server
	t      *testing.T
	driver *tumblebug.Driver
	cloud  provider.Cloud
}

func config(url string) tumblebug.Config {
	return tumblebug.Config{URL: url, Namespace: "team", Username: double.Username, Password: double.Password, Pause: 10 * time.Millisecond}
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Server: double.New(t, double.Cloud{}), t: t}
	client, err := tumblebug.New(config(f.URL))
	f.must(err)
	f.driver = &tumblebug.Driver{Client: client, Mask: &secret.Mask{}, Site: tumblebug.Site{
		Name: "shop", Connection: double.Connection, CIDR: "10.0.0.0/20",
		Rules: []tumblebug.Rule{{Protocol: "TCP", Ports: "22", CIDR: "192.0.2.0/24"}},
	}}
	f.cloud = provider.Cloud{Driver: f.driver, Pause: time.Millisecond, KnownHosts: t.TempDir()}
	return f
}

// withVM returns a fixture whose cluster exists, with the VM "first".
func withVM(t *testing.T) *fixture {
	f := newFixture(t)
	f.must(f.driver.EnsureInfrastructure(t.Context()))
	f.must(f.ensure("first"))
	return f
}

func (f *fixture) ensure(name string) error {
	_, err := f.cloud.Create(f.t.Context(), provider.Request{Machine: name, Shape: provider.Shape{Image: "images/debian-12", Spec: "t3.medium"}})
	return err
}

func (f *fixture) release(ctx context.Context, name string) error {
	return f.cloud.Release(ctx, name, provider.Instance{ID: name + "-1"})
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) wantMachines(want ...string) {
	f.t.Helper()
	if got := f.Machines(); !slices.Equal(got, want) {
		f.t.Errorf("the cloud runs %q, want %q", got, want)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want one with %q", err, part)
	}
}

func TestASiteIsMadeOnceThoughRepliesAreLost(t *testing.T) {
	f := newFixture(t)
	f.Inject(double.CreateNamespace, double.DropReply)
	f.Inject(double.CreateResource, double.DropRequest, double.DropReply, double.DropReply, double.DropReply)
	f.must(f.driver.EnsureInfrastructure(t.Context()))
	f.must(f.driver.EnsureInfrastructure(t.Context()))
	if got, want := f.Resources(), []string{"securityGroup/shop", "sshKey/shop", "vNet/shop"}; !slices.Equal(got, want) || f.Served(double.CreateResource) != 3 {
		t.Errorf("%d requests made %q", f.Served(double.CreateResource), got)
	}
	f.driver.Site.CIDR = "10.1.0.0/20"
	wantError(t, f.driver.EnsureInfrastructure(t.Context()), "its network exists with 10.0.0.0/20")
}

func TestTheSubnetIsAProperPartOfANetworkOfAnySize(t *testing.T) {
	for _, cidr := range []string{"10.0.0.0/8", "172.16.0.0/16", "10.128.3.7/20", "192.168.0.16/28"} {
		t.Run(cidr, func(t *testing.T) {
			f := newFixture(t)
			f.driver.Site.CIDR = cidr
			f.must(f.driver.Site.Check())
			f.must(f.driver.EnsureInfrastructure(t.Context()))
		})
	}
}

func TestALostExchangeNeitherDoublesNorLeaksAVM(t *testing.T) {
	for name, fault := range map[string]double.Fault{
		"the reply is lost":   double.DropReply,
		"the request is lost": double.DropRequest,
		"a proxy gives up": func(w http.ResponseWriter, act func()) {
			act()
			w.WriteHeader(http.StatusGatewayTimeout)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := withVM(t)
			f.Inject(double.AddNode, fault)
			f.must(f.ensure("web"))
			f.must(f.ensure("web"))
			f.wantMachines("first-1", "web-1")
			f.Inject(double.DeleteNode, fault)
			f.must(f.release(t.Context(), "web"))
			f.wantMachines("first-1")
		})
	}
}

func TestARequestThatArrivesLateMakesNoLastingDouble(t *testing.T) {
	f := withVM(t)
	late := make(chan func(), 1)
	f.Inject(double.AddNode,
		func(w http.ResponseWriter, act func()) {
			late <- act
			double.DropRequest(w, act)
		},
		func(_ http.ResponseWriter, act func()) {
			act()
			(<-late)()
		})
	f.must(f.ensure("web"))
	f.wantMachines("first-1", "web-1")
	if f.Served(double.AddNode) != 2 {
		t.Errorf("the server made %d VMs, so there was no double to remove", f.Served(double.AddNode))
	}
}

func TestConcurrentVMsFoundOneClusterWithinTheRateLimits(t *testing.T) {
	f := newFixture(t)
	f.must(f.driver.EnsureInfrastructure(t.Context()))
	faults := make([]error, 4)
	var all sync.WaitGroup
	for i := range faults {
		all.Go(func() { faults[i] = f.ensure(fmt.Sprint("web", i)) })
	}
	all.Wait()
	for _, err := range faults {
		f.must(err)
	}
	// On a busy machine, two requests that left apart can arrive together.
	f.wantMachines("web0-1", "web1-1", "web2-1", "web3-1")
	if f.Throttled() > 2 {
		t.Errorf("%d requests were throttled", f.Throttled())
	}
}

func TestAThrottledRequestIsMadeAgain(t *testing.T) {
	f := withVM(t)
	f.Inject(double.AddNode, double.Refuse(http.StatusTooManyRequests, "rate limit exceeded"))
	f.must(f.ensure("web"))
	f.wantMachines("first-1", "web-1")
}

func TestAFailedVMGivesTheCloudsReasonAndCanBeDeleted(t *testing.T) {
	f := withVM(t)
	f.FailNextVM(`{"message": "vCPU quota exceeded"}`)
	wantError(t, f.ensure("web"), "its VM has failed: vCPU quota exceeded")
	f.must(f.release(t.Context(), "web"))
	if vms, err := f.driver.List(t.Context()); err != nil || len(vms) != 1 {
		t.Errorf("got %+v and error %v", vms, err)
	}
}

func TestDeletionWaitsForTheCloudAndNothingInUseIsDeleted(t *testing.T) {
	f := withVM(t)
	wantError(t, f.driver.DeleteInfrastructure(t.Context()), "it still has VM first")
	f.SlowTermination(3)
	for range 2 {
		f.must(f.release(t.Context(), "first"))
		f.must(f.driver.DeleteInfrastructure(t.Context()))
	}
	f.wantMachines()
	if f.Resources() != nil {
		t.Errorf("the cloud still has %q", f.Resources())
	}
}

func TestAFaultOfTheServerIsNeverTakenForAbsence(t *testing.T) {
	f := withVM(t)
	for _, call := range []double.Call{double.CheckInfra, double.GetInfra} {
		f.Inject(call, double.Refuse(http.StatusInternalServerError, "etcd: key not found"))
		_, err := f.driver.List(t.Context())
		wantError(t, err, "500 Internal Server Error: etcd: key not found")
	}
}

func TestCredentialsStayOutOfErrors(t *testing.T) {
	f := withVM(t)
	f.Inject(double.CheckInfra, double.Refuse(http.StatusBadRequest, "bad header: "+double.Password))
	_, err := f.driver.List(t.Context())
	wantError(t, err, "bad header: ***")

	wrong := config(f.URL)
	wrong.Password = "guess"
	f.driver.Client, err = tumblebug.New(wrong)
	f.must(err)
	_, err = f.driver.List(t.Context())
	wantError(t, err, "401 Unauthorized: check PLANRUN_TUMBLEBUG_USERNAME")

	_, err = tumblebug.New(config("http://me:hunter2@127.0.0.1/tumblebug"))
	wantError(t, err, "holds credentials")
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got error %v", err)
	}
}

func TestADeadlineSaysWhatWasAwaited(t *testing.T) {
	f := withVM(t)
	f.SlowTermination(1 << 30)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.Inject(double.DeleteNode, double.Refuse(http.StatusBadRequest, "Failed to delete the Node info"), double.Then(cancel))
	wantError(t, f.release(ctx, "first"), "Failed to delete the Node info")
	f.wantMachines("first-1")
}
