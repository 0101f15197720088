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
	name    string
	verdict func(kill func()) proxy.Verdict
	status  int // of the run that is cut; -1 is a signal
}

var cuts = []cut{
	{"killed before", func(kill func()) proxy.Verdict { kill(); return proxy.Hold(nil) }, -1},
	{"killed after", func(kill func()) proxy.Verdict { return proxy.Pass().Then(kill) }, -1},
	{"no reply to", func(func()) proxy.Verdict { return proxy.DropReply() }, 0},
}

// TestFaultSweep cuts WireGuard's operations at each of their writes. The same
// command, run again, must leave what an uninterrupted run leaves.
func TestFaultSweep(t *testing.T) {
	for _, operation := range []struct {
		name, command string
		writes        int // docs/safety.md gives these counts
	}{
		{"init", "init" + wireguard, 16},
		{"update", "update --set mtu=1380" + wireguard, 8},
		{"delete", "delete" + wireguard, 8},
	} {
		t.Run(operation.name, func(t *testing.T) {
			setUp := func(t *testing.T) *project {
				p := projectOn(t, sandboxtest.Shared(t))
				p.program = releaseBuild
				if operation.name != "init" {
					p.must("init" + wireguard)
				}
				return p
			}
			p := setUp(t)
			log := &writeLog{namespace: p.namespace}
			p.intercept(func(request proxy.Request) proxy.Verdict { log.add(request); return proxy.Pass() })
			p.must(operation.command)
			want := p.picture()
			if len(log.names) != operation.writes {
				t.Errorf("the run has %d writes, not %d:\n%s", len(log.names), operation.writes, strings.Join(log.names, "\n"))
			}

			var group sync.WaitGroup
			slots := make(chan struct{}, sweepsAtOnce)
			for _, write := range log.names {
				for _, cut := range cuts {
					slots <- struct{}{}
					group.Go(func() {
						defer func() { <-slots }()
						t.Run(cut.name+" "+write, func(t *testing.T) { setUp(t).survives(operation.command, cut, write, want) })
					})
				}
			}
			group.Wait()
		})
	}
}

func (p *project) survives(command string, cut cut, write string, want picture) {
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
	victim.Store(p.start(command))
	close(launched)
	if victim.Load().exits(cut.status); !fired.Load() {
		victim.Load().fail("it never sent that write")
	}

	keysAtCut := p.keys()
	p.kubeconfig = p.cluster.Kubeconfig
	again := p.must(command)
	if diff := cmp.Diff(want, p.picture()); diff != "" {
		again.fail("the cluster differs (-uninterrupted +this):\n%s", diff)
	}
	keysNow := p.keys()
	for _, stored := range []map[string]string{keysBefore, keysAtCut} {
		for name, value := range stored {
			if keysNow[name] != value {
				again.fail("%s changed", name)
			}
		}
	}
}

// A writeLog names a run's writes, in a way that holds from one run to the next.
type writeLog struct {
	namespace string

	mu    sync.Mutex
	names []string
	saves int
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
		name = fmt.Sprintf("%s #%d", name, l.saves)
	}
	if slices.Contains(l.names, name) {
		return ""
	}
	l.names = append(l.names, name)
	return name
}
