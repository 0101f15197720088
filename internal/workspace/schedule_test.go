package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy"
	"github.com/planrun/planrun/internal/taskserv"
)

// servicesOf reads words such as "web:db,cache", each a service and those that it requires.
func servicesOf(graph string) (Services, error) {
	services := map[string]*Service{}
	for word := range strings.FieldsSeq(graph) {
		name, required, _ := strings.Cut(word, ":")
		services[name] = &Service{Name: name, Taskserv: &taskserv.Taskserv{Name: name}, record: serviceRecord{Requires: strings.Fields(strings.ReplaceAll(required, ",", " "))}}
	}
	return order(services)
}

func namesOf(services Services) string {
	var names []string
	for _, service := range services {
		names = append(names, service.Name)
	}
	return strings.Join(names, " ")
}

func TestServicesAreOrderedAfterThoseThatTheyRequire(t *testing.T) {
	for graph, want := range map[string]string{
		"c b a":           "a b c",
		"a:b,c b:d c:d d": "d b c a",
		"a:b b:c c:b":     "the services require each other in a cycle: b -> c -> b",
		"a:a":             "the services require each other in a cycle: a -> a",
		"a:b b:missing":   `a -> b -> missing: there is no service "missing"`,
	} {
		services, err := servicesOf(graph)
		got := namesOf(services)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", graph, got, want)
		}
	}
}

func TestANamedServiceBringsItsRequirements(t *testing.T) {
	services, _ := servicesOf("api:db db mail web:api")
	named, err := services.Named([]string{"web"})
	if got := namesOf(named.WithRequirements()); got != "db api web" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// Each service's work takes one second of a fake clock, so "b@1" means that b started in the second round.
func TestAScheduleStartsEachServiceAsSoonAsItMay(t *testing.T) {
	for _, c := range []struct {
		name, graph              string
		fails, differs, cancelAt string
		want, wantFailed         string
	}{
		{name: "unrelated", graph: "a b c", want: "a@0; b@0; c@0"},
		{name: "a diamond", graph: "a b:a c:a d:b,c", want: "a@0; b@1; c@1; d@2"},
		{
			name: "a failure stops only its dependants", graph: "a b:a c:b x y:x", fails: "a",
			want: "a@0; skipped, because a failed; skipped, because a failed; x@0; y@1", wantFailed: "a",
		},
		{name: "a dry run passes on what is pending", graph: "a b:a c:b x", differs: "a", want: "a@0; b@1 after a; c@2 after a; x@0"},
		{name: "an interrupt starts no more", graph: "a b:a", cancelAt: "a", want: "a@0; ", wantFailed: "b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				services, _ := servicesOf(c.graph)
				began := time.Now()
				work := func(service *Service, pending string) (result deploy.Result, err error) {
					result.Message, result.Differs = fmt.Sprintf("%s@%d", service.Name, time.Since(began)/time.Second), service.Name == c.differs
					if pending != "" {
						result.Message += " after " + pending
					}
					time.Sleep(time.Second)
					switch service.Name {
					case c.fails:
						err = errors.New("broken")
					case c.cancelAt:
						cancel()
					}
					return result, err
				}
				results, err := schedule{parallel: 8, before: requirements, work: work}.run(ctx, services)

				var messages []string
				for _, result := range results {
					messages = append(messages, result.Message)
				}
				failures, _ := errors.AsType[ServiceErrors](err)
				got, failed := strings.Join(messages, "; "), strings.Join(slices.Sorted(maps.Keys(failures)), " ")
				if got != c.want || failed != c.wantFailed || (err == nil) != (failed == "") {
					t.Errorf("got %q and %v, want %q and the failure of %q", got, err, c.want, c.wantFailed)
				}
			})
		})
	}
}

func requirements(service *Service) Services { return service.Requires }

func TestAScheduleKeepsToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		services, _ := servicesOf("a b c d e")
		var mu sync.Mutex
		waiting, began := 0, time.Now()
		_, err := schedule{
			parallel: 2, before: requirements,
			work: func(*Service, string) (deploy.Result, error) {
				time.Sleep(time.Second)
				return deploy.Result{}, nil
			},
			report: func(event engine.Event) {
				mu.Lock()
				defer mu.Unlock()
				if event.Type == engine.EventWaiting {
					waiting++
				}
			},
		}.run(t.Context(), services)
		if rounds := int(time.Since(began) / time.Second); rounds != 3 || waiting != 3 || err != nil {
			t.Errorf("got %d rounds, %d services waiting and %v, want 3, 3 and no error", rounds, waiting, err)
		}
	})
}
