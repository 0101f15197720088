package health

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/kube"
)

const (
	reportTimeout = 10 * time.Second
	eventsShown   = 5
	linesShown    = 15
)

// report returns the error for a failed wait: the reason, the events
// and the end of the log.
func (w Waiter) report(ctx context.Context, t *target, outcome string) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	// The step's time may be up, and the details are still worth fetching.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTimeout)
	defer cancel()

	var objects related
	var listErr error
	if t.object != nil {
		objects, listErr = listRelated(ctx, w.Client, t.object)
		if t.ref.RunsPods() {
			t.problem = diagnoseWorkload(t.object, objects).orWorse(t.problem)
		}
	}

	var out strings.Builder
	fmt.Fprintf(&out, "%s %s: ", t.ref.ID, outcome)
	if t.status.Failed && t.problem.severity != none {
		fmt.Fprintf(&out, "%s; ", t.status.Reason)
	}
	out.WriteString(t.reason())
	if listErr != nil {
		fmt.Fprintf(&out, "\n  no more can be said: %v", listErr)
	}
	if t.object != nil {
		writeEvents(&out, t, objects)
	}
	if pod := t.problem.pod; t.problem.container != "" {
		query := kube.LogQuery{Container: t.problem.container, Previous: t.problem.restarted, Tail: linesShown}
		fmt.Fprintf(&out, "\n  log of %s:", t.problem.container)
		for line := range strings.Lines(logTail(ctx, w.Client, kube.Pods.Ref(pod.Namespace, pod.Name), query)) {
			fmt.Fprintf(&out, "\n    %s", strings.TrimRight(line, "\r\n"))
		}
	}
	return errors.New(out.String())
}

func writeEvents(out *strings.Builder, t *target, objects related) {
	events := objects.eventsOf(t.object.GetUID())
	if pod := t.problem.pod; pod != nil && pod.UID != t.object.GetUID() {
		events = append(events, objects.eventsOf(pod.UID)...)
	}
	if len(events) > 0 {
		out.WriteString("\n  events:")
	}
	for _, event := range events[max(0, len(events)-eventsShown):] {
		fmt.Fprintf(out, "\n    %s: %s", event.Reason, event.Message)
	}
}

// Diagnose returns the status of an object as it is now, with the diagnosis of
// a workload that is not ready. What is idle on purpose counts as ready.
func Diagnose(ctx context.Context, client *kube.Client, ref kube.Ref, object *kube.Object) Status {
	status := StatusOf(ref, object, "")
	switch {
	case status.Ready || object == nil:
	case status.Suspended, ref.Is(kube.Claims) && WaitsForFirstConsumer(ctx, client, object):
		return ready()
	case ref.RunsPods():
		objects, _ := listRelated(ctx, client, object) // the status stands without it
		if found := diagnoseWorkload(object, objects); found.severity != none {
			status.Reason = found.message
		}
	}
	return status
}

// listRelated reads the objects that explain an object, once.
func listRelated(ctx context.Context, client *kube.Client, object *kube.Object) (objects related, err error) {
	list := func(resource kube.Resource, match metav1.ListOptions) (listed []*kube.Object) {
		_, listErr := client.Each(ctx, resource, object.GetNamespace(), match, func(o *kube.Object) { listed = append(listed, o) })
		if err == nil {
			err = listErr
		}
		return listed
	}
	id := kube.IDOf(object)
	if id.RunsPods() {
		objects.pods = list(kube.Pods, kube.PodSelector(object))
	}
	if id.Is(kube.Deployments) {
		objects.replicaSets = list(kube.ReplicaSets, kube.PodSelector(object))
	}
	if id.Namespace != "" {
		objects.events = list(kube.Events, warningEvents)
	}
	return objects, err
}

func logTail(ctx context.Context, client *kube.Client, pod kube.Ref, query kube.LogQuery) string {
	stream, err := client.Log(ctx, pod, query)
	if err != nil && query.Previous {
		query.Previous = false
		stream, err = client.Log(ctx, pod, query)
	}
	if err != nil {
		return fmt.Sprintf("(not available: %v)", err)
	}
	defer func() { _ = stream.Close() }()
	log, _ := io.ReadAll(io.LimitReader(stream, 1<<16)) // part of a log is better than none
	return string(log)
}
