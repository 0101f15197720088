package program_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planrun/planrun/internal/cluster/provider"
	"github.com/planrun/planrun/internal/cluster/provider/program"
	"github.com/planrun/planrun/internal/cluster/provider/program/programtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want one with %q", err, part)
	}
}

// newCloud has no SSH pool, so it cannot dial a machine.
func newCloud(t *testing.T, dir, cluster string, config program.Config) provider.Cloud {
	t.Helper()
	driver, err := program.NewDriver(cluster, dir, config)
	must(t, err)
	return provider.Cloud{Driver: driver, Pause: time.Millisecond, KnownHosts: t.TempDir()}
}

// script returns a provider that is a shell script, saved as on Windows.
func script(t *testing.T, body string) (_ provider.Driver, dir string) {
	t.Helper()
	dir = t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "provider"), []byte("\ufeff#!/bin/sh\r\n"+body), 0o700))
	return newCloud(t, dir, "shop", program.Config{Command: []string{"./provider", "a b"}}).Driver, dir
}

var web = provider.Request{Machine: "shop-web-1", Template: "t1"}

type fixture struct {
	*programtest.Cloud
	t        *testing.T
	provider provider.Cloud
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	cloud := programtest.New(t)
	cloud.Lag(2)
	return fixture{cloud, t, newCloud(t, t.TempDir(), "shop", program.Config{Command: cloud.Command})}
}

func (f fixture) wantMachines(want string) {
	f.t.Helper()
	if got := strings.Join(f.Machines(), " "); got != want {
		f.t.Fatalf("the cloud has %q, want %q", got, want)
	}
}

func TestALostReplyNeitherDoublesNorLeaksAMachine(t *testing.T) {
	f := newFixture(t)
	f.Inject("create", programtest.LoseReply)
	for range 2 {
		instance, err := f.provider.Create(t.Context(), web)
		must(t, err)
		if f.wantMachines("shop-web-1/1"); instance.ID != "1" || instance.Template != "t1" || instance.Unfinished {
			t.Fatalf("got %+v", instance)
		}
	}
	f.Inject("delete", programtest.LoseRequest, programtest.LoseReply)
	must(t, f.provider.Release(t.Context(), web.Machine, provider.Instance{ID: "1"}))
	f.wantMachines("")
}

func TestAMachineThatIsNotListedYetIsReleasedAllTheSame(t *testing.T) {
	f := newFixture(t)
	ctx, kill := context.WithCancel(t.Context())
	f.Inject("create", func(act func()) { act(); kill() })
	_, err := f.provider.Create(ctx, web)
	wantError(t, err, "canceled")
	must(t, f.provider.Release(t.Context(), web.Machine, provider.Instance{}))
	f.wantMachines("")
}

func TestARequestThatArrivesLateMakesNoLastingDouble(t *testing.T) {
	f := newFixture(t)
	late := make(chan func(), 1)
	f.Inject("create", func(act func()) { late <- act }, func(act func()) { act(); (<-late)() })
	_, err := f.provider.Create(t.Context(), web)
	wantError(t, err, "the provider curl, asked to create: exit status 52: curl: (52) Empty reply")
	_, err = f.provider.Create(t.Context(), web)
	must(t, err)
	f.wantMachines("shop-web-1/1")
}

func TestAMachineThatWillNotGoIsReported(t *testing.T) {
	f := newFixture(t)
	instance, err := f.provider.Create(t.Context(), web)
	must(t, err)
	for range 10 {
		f.Inject("delete", programtest.LoseRequest)
	}
	wantError(t, f.provider.Release(t.Context(), web.Machine, instance), "asked to delete")
}

// Programs are written against these very requests.
func TestTheRequestsOfProtocolOne(t *testing.T) {
	driver, dir := script(t, `echo "$1" >>log; cat >>log; echo '{"protocol": 1, "machines": []}'`)
	_, err := driver.List(t.Context())
	must(t, err)
	shape := provider.Shape{Spec: "s", Image: "i", DiskSize: 40, Params: map[string]any{"zone": "$(a)"}}
	must(t, driver.Create(t.Context(), provider.Request{Machine: "shop-web-1", Template: "t1", Shape: shape}))
	must(t, driver.Delete(t.Context(), "i-1"))
	const want = `a b
{"protocol":1,"operation":"list","cluster":"shop","params":{}}
a b
{"protocol":1,"operation":"create","cluster":"shop","params":{},"machine":{"name":"shop-web-1","template":"t1","spec":"s","image":"i","disk_size":40,"params":{"zone":"$(a)"}}}
a b
{"protocol":1,"operation":"delete","cluster":"shop","params":{},"id":"i-1"}
`
	if got, _ := os.ReadFile(filepath.Join(dir, "log")); string(got) != want {
		t.Errorf("the program read\n%s", got)
	}
}

func TestAListThatIsNotUnderstoodIsNeverTakenForEmpty(t *testing.T) {
	const sound = `{"id": "1", "cluster": "shop", "name": "shop-web-1", "template": "t", "created": "2026-01-02T03:04:05Z", "status": "running", "address": "192.0.2.1"}`
	list := func(machines string) string { return `echo '{"protocol": 1, "machines": [` + machines + `]}'` }
	changed := func(from, to string) string { return list(strings.Replace(sound, from, to, 1)) }
	for body, want := range map[string]string{
		`true`:                                      "its standard output must be",
		`echo '{"protocol": 1}'`:                    "its standard output must be",
		`echo '{"machines": []}'`:                   "its standard output must be",
		`echo logging in; ` + list(""):              "its standard output must be",
		`echo '{"protocol": 2, "machines": {}}'`:    "upgrade planrun",
		list("") + `; echo no such key >&2; exit 3`: "the provider ./provider, asked to list: exit status 3: no such key",
		`yes`:                                     "larger than the limit",
		list("null"):                              "machines[0]: it needs id",
		list(sound + "," + sound):                 `machines[1]: an earlier machine has the id "1"`,
		changed(`"cluster"`, `"x"`):               "it needs id, cluster",
		changed(`"1"`, `1`):                       "machines[0]: json: cannot unmarshal number",
		changed("shop-web-1", "../state.json"):    "not a name that planrun gave",
		changed("running", "ACTIVE"):              `its status is "ACTIVE"`,
		changed(`"address"`, `"ip"`):              "has no address",
		changed("192.0.2.1", "a.invalid; reboot"): "is not an IP address",
		changed("2026-01-02T03:04:05Z", "today"):  "parsing time",
	} {
		driver, _ := script(t, body)
		_, err := driver.List(t.Context())
		wantError(t, err, want)
	}

	driver, _ := script(t, list(sound+`, {"cluster": "shop-web", "name": "shop-web-db-1", "status": "whatever"}`))
	if vms, err := driver.List(t.Context()); err != nil || len(vms) != 1 {
		t.Errorf("with another cluster's machine, got %+v and error %v", vms, err)
	}
}
