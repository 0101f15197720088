package acceptance

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
	"github.com/planrun/planrun/test/proxy"
)

// sweepsAtOnce overlaps the waits for the locks of killed runs to expire.
const sweepsAtOnce = 16

// A cut is what happens to a run at one of its writes.
type cut struct {
	name      string
	verdict   func(kill func()) proxy.Verdict
	delivered bool // whether the server gets the write
	status    int  // of the run that is cut; -1 is a signal
}

var (
	killedBefore = cut{"killed before", func(kill func()) proxy.Verdict { kill(); return proxy.Hold(nil) }, false, -1}
	killedAfter  = cut{"killed after", func(kill func()) proxy.Verdict { return proxy.Pass().Then(kill) }, true, -1}
	noReply      = cut{"no reply to", func(func()) proxy.Verdict { return proxy.DropReply() }, true, 0}

	allCuts = []cut{killedBefore, killedAfter, noReply}
	// A kill before a write leaves nearly what a kill after the previous one does, and each kill costs 10 s.
	fewerCuts = []cut{killedAfter, noReply}
)

// A sweptOperation is a command to cut, and the commands that come before it.
type sweptOperation struct {
	taskserv, name string
	before         []string
	command        string
	writes         int // docs/safety.md gives these counts
	cuts           []cut
}

const migratingWebapp = ` webapp --set migration.command=["migrate"]`

var sweptOperations = []sweptOperation{
	{"wireguard", "init", nil, "init" + wireguard, 16, allCuts},
	{"wireguard", "update", []string{"init" + wireguard}, "update --set mtu=1380" + wireguard, 8, allCuts},
	{"wireguard", "delete", []string{"init" + wireguard}, "delete" + wireguard, 8, allCuts},

	{"postgres", "init", nil, "init postgres", 12, fewerCuts},
	// A larger claim replaces the StatefulSet, which must keep its pod.
	{"postgres", "update", []string{"init postgres"}, "update postgres --set storage.size=20Gi", 11, fewerCuts},
	{"postgres", "backup", []string{"init postgres"}, "run backup postgres", 11, fewerCuts},
	{"postgres", "delete", []string{"init postgres"}, "delete postgres", 6, fewerCuts},

	{"webapp", "init", nil, "init" + migratingWebapp, 10, fewerCuts},
	// This replaces the Job of the first migration.
	{"webapp", "update", []string{"init" + migratingWebapp}, "update --set image=registry.example/app:2" + migratingWebapp, 11, fewerCuts},
}

// TestFaultSweep cuts the catalogue's operations at each of their writes. The
// same command, run again, must leave what an uninterrupted run leaves.
func TestFaultSweep(t *testing.T) {
	var group sync.WaitGroup
	defer group.Wait()
	slots := make(chan struct{}, sweepsAtOnce)
	for _, operation := range sweptOperations {
		group.Go(func() {
			t.Run(operation.taskserv+"/"+operation.name, func(t *testing.T) { operation.sweep(t, slots) })
		})
	}
}

func (o sweptOperation) sweep(t *testing.T, slots chan struct{}) {
	p, pods := o.setUp(t)
	log := &writeLog{namespace: p.namespace}
	p.intercept(func(request proxy.Request) proxy.Verdict { log.add(request); return proxy.Pass() })
	p.must(o.command)
	if len(log.names) != o.writes {
		t.Errorf("the run has %d writes, not %d:\n%s", len(log.names), o.writes, strings.Join(log.names, "\n"))
	}
	once := p.picture(o.taskserv, pods)
	p.kubeconfig = p.cluster.Kubeconfig
	p.must(o.command)
	twice := p.picture(o.taskserv, pods)

	var group sync.WaitGroup
	defer group.Wait()
	for i, write := range log.names {
		for _, cut := range o.cuts {
			// A run is over once its success is recorded. The next is a new one, and runs its Jobs.
			want := once
			if cut.status != 0 && (i > log.lastSave || i == log.lastSave && cut.delivered) {
				want = twice
			}
			slots <- struct{}{}
			group.Go(func() {
				defer func() { <-slots }()
				t.Run(cut.name+" "+write, func(t *testing.T) { o.survives(t, cut, write, want) })
			})
		}
	}
}

func (o sweptOperation) setUp(t *testing.T) (*project, *podCounter) {
	p := projectOn(t, sandboxtest.Shared(t))
	p.program = releaseBuild
	for _, command := range o.before {
		p.must(command)
	}
	return p, p.countPods()
}

func (o sweptOperation) survives(t *testing.T, cut cut, write string, want picture) {
	p, pods := o.setUp(t)
	keysBefore := p.keys()
	var victim atomic.Pointer[run]
	var fired atomic.Bool
	launched, log := make(chan struct{}), &writeLog{namespace: p.namespace}
	p.intercept(func(request proxy.Request) proxy.Verdict {
		if log.add(request) != write {
			return proxy.Pass()
		}
		fired.Store(true)
		<-launched
		return cut.verdict(victim.Load().kill)
	})
	last := p.start(o.command)
	victim.Store(last)
	close(launched)
	last.exits(cut.status)
	if !fired.Load() {
		last.fail("it never sent that write")
	}

	keysAtCut := p.keys()
	p.kubeconfig = p.cluster.Kubeconfig
	if cut.status != 0 {
		last = p.must(o.command)
	}
	if diff := cmp.Diff(want, p.picture(o.taskserv, pods)); diff != "" {
		last.fail("the cluster differs (-uninterrupted +this):\n%s", diff)
	}
	keysNow := p.keys()
	for _, stored := range []map[string]string{keysBefore, keysAtCut} {
		for name, value := range stored {
			if keysNow[name] != value {
				last.fail("%s changed", name)
			}
		}
	}
}

// A writeLog names a run's writes, in a way that holds from one run to the next.
type writeLog struct {
	namespace string

	mu       sync.Mutex
	names    []string
	saves    int
	lastSave int // the index in names of the last write to a Secret
}

var generatedName = regexp.MustCompile(`pvc-[0-9a-f-]+|\.[0-9a-f]{8,}\.`)

// add returns the request's name. It has none if it is no write, renews the
// lock, or repeats a write that met a conflict.
func (l *writeLog) add(request proxy.Request) string {
	if !request.Write || request.Method == http.MethodPut && strings.Contains(request.Path, "/leases/") {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, object, _ := strings.Cut(strings.Replace(request.Path, "/namespaces/"+l.namespace+"/", "/", 1), "/v1/")
	object = generatedName.ReplaceAllString(strings.ReplaceAll(object, l.namespace, "NS"), "*")
	name := strings.TrimSpace(strings.Join([]string{request.Method, object, request.Query.Get("fieldManager")}, " "))
	if strings.HasPrefix(object, "secrets") {
		l.saves++
		l.lastSave = len(l.names)
		name = fmt.Sprintf("%s #%d", name, l.saves)
	}
	if request.Method != http.MethodDelete && slices.Contains(l.names, "DELETE "+object) {
		name += " after its deletion"
	}
	if slices.Contains(l.names, name) {
		return ""
	}
	l.names = append(l.names, name)
	return name
}
