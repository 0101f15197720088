package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/deploy"
)

// A schedule does work for each service once those before it have succeeded.
// A failure stops only the services that wait for it.
type schedule struct {
	report    func(engine.Event)
	operation string
	parallel  int
	before    func(*Service) Services
	// work is told, in a dry run, of an earlier service that would have changed.
	work func(service *Service, pending string) (deploy.Result, error)

	tasks map[*Service]*task
	slots chan struct{}
}

// A task is one service's part in a schedule.
type task struct {
	done      chan struct{}
	result    deploy.Result
	err       error
	blockedBy string // the service whose failure stops this one and its dependants
	pending   string // the service whose changes a dry run has not made
}

// ServiceErrors are the failures in a run over a workspace, by service.
type ServiceErrors map[string]error

func (e ServiceErrors) Error() string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		lines = append(lines, fmt.Sprintf("service %s: %v", name, e[name]))
	}
	return strings.Join(lines, "\n")
}

func (e ServiceErrors) orNil() error {
	if len(e) == 0 {
		return nil
	}
	return e
}

// run returns a result for each service, in order.
func (s schedule) run(ctx context.Context, services Services) (results []deploy.Result, err error) {
	s.tasks, s.slots = map[*Service]*task{}, make(chan struct{}, s.parallel)
	for _, service := range services {
		s.tasks[service] = &task{done: make(chan struct{}), result: deploy.Result{
			Service: service.Name, Name: service.Taskserv.Name, Namespace: service.Taskserv.Namespace, Operation: s.operation, Status: engine.Skipped,
		}}
	}
	var running sync.WaitGroup
	for _, service := range services {
		running.Go(func() { s.perform(ctx, service) })
	}
	running.Wait()

	failures := ServiceErrors{}
	for _, service := range services {
		results = append(results, s.tasks[service].result)
		if err := s.tasks[service].err; err != nil {
			failures[service.Name] = err
		}
	}
	return results, failures.orNil()
}

func (s schedule) perform(ctx context.Context, service *Service) {
	this := s.tasks[service]
	defer close(this.done)
	s.awaitEarlier(service)
	if this.blockedBy != "" && ctx.Err() == nil {
		this.result.BlockedBy, this.result.Message = this.blockedBy, "skipped, because "+this.blockedBy+" failed"
		s.announce(service, engine.Event{Type: engine.EventRunFinished, Status: engine.Skipped, Message: this.result.Message})
		return
	}
	select {
	case s.slots <- struct{}{}:
	default:
		s.announce(service, engine.Event{Type: engine.EventWaiting, Message: "its turn"})
		s.slots <- struct{}{}
	}
	defer func() { <-s.slots }()
	if this.err = context.Cause(ctx); this.err != nil {
		return
	}

	this.result, this.err = s.work(service, this.pending)
	if this.err != nil {
		this.blockedBy = service.Name
	} else if this.result.Differs {
		this.pending = service.Name
	}
}

// awaitEarlier waits for the services before this one, and takes on what became of them.
func (s schedule) awaitEarlier(service *Service) {
	this := s.tasks[service]
	for _, earlier := range s.before(service) {
		other := s.tasks[earlier]
		if other == nil {
			continue
		}
		select {
		case <-other.done:
		default:
			s.announce(service, engine.Event{Type: engine.EventWaiting, Message: earlier.Name})
			<-other.done
		}
		if other.pending != "" {
			this.pending = other.pending
		}
		if this.blockedBy = other.blockedBy; this.blockedBy != "" {
			return
		}
	}
}

// announce emits an event for a service whose run has not begun.
func (s schedule) announce(service *Service, event engine.Event) {
	event.Time, event.Operation = time.Now(), s.operation
	event.Service, event.Name, event.Namespace = service.Name, service.Taskserv.Name, service.Taskserv.Namespace
	if s.report != nil {
		s.report(event)
	}
}
