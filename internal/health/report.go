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

// report returns the error for a wait that ends badly: the reason, the events
// and the end of the log.
func (w Waiter) report(ctx context.Context, s *subject, outcome string) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	// The step's time may be up, and the evidence is still worth a moment.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTimeout)
	defer cancel()

	var seen evidence
	var blind error
	if s.object != nil {
		seen, blind = look(ctx, w.Client, s.object)
		if s.ref.RunsPods() {
			s.trouble = diagnose(s.object, seen).orWorse(s.trouble)
		}
	}

	var out strings.Builder
	fmt.Fprintf(&out, "%s %s: ", s.ref.ID, outcome)
	if s.verdict.Failed && s.trouble.reason != "" {
		fmt.Fprintf(&out, "%s; ", s.verdict.Reason)
	}
	out.WriteString(s.reason())
	if blind != nil {
		fmt.Fprintf(&out, "\n  no more can be said: %v", blind)
	}
	if s.object != nil {
		writeEvents(&out, s, seen)
	}
	if pod := s.trouble.pod; s.trouble.container != "" {
		query := kube.LogQuery{Container: s.trouble.container, Previous: s.trouble.restarted, Tail: linesShown}
		fmt.Fprintf(&out, "\n  log of %s:", s.trouble.container)
		for line := range strings.Lines(logTail(ctx, w.Client, kube.Pods.Ref(pod.Namespace, pod.Name), query)) {
			fmt.Fprintf(&out, "\n    %s", strings.TrimRight(line, "\r\n"))
		}
	}
	return errors.New(out.String())
}

func writeEvents(out *strings.Builder, s *subject, seen evidence) {
	events := seen.about(s.object.GetUID())
	if pod := s.trouble.pod; pod != nil && pod.UID != s.object.GetUID() {
		events = append(events, seen.about(pod.UID)...)
	}
	if len(events) > 0 {
		out.WriteString("\n  events:")
	}
	for _, event := range events[max(0, len(events)-eventsShown):] {
		fmt.Fprintf(out, "\n    %s: %s", event.Reason, event.Message)
	}
}

// Diagnose returns the verdict on an object as it is now, with the diagnosis of
// a workload that is not ready.
func Diagnose(ctx context.Context, client *kube.Client, ref kube.Ref, object *kube.Object) Status {
	verdict := StatusOf(ref, object, "")
	switch {
	case verdict.Ready || object == nil:
	case ref.Is(kube.Claims):
		verdict.Ready = WaitsForFirstConsumer(ctx, client, object)
	case ref.RunsPods():
		seen, _ := look(ctx, client, object) // the verdict stands without it
		if found := diagnose(object, seen); found.reason != "" {
			verdict.Reason = found.reason
		}
	}
	return verdict
}

// look reads the evidence about an object once.
func look(ctx context.Context, client *kube.Client, object *kube.Object) (seen evidence, err error) {
	list := func(resource kube.Resource, match metav1.ListOptions) (objects []*kube.Object) {
		_, listErr := client.Each(ctx, resource, object.GetNamespace(), match, func(o *kube.Object) { objects = append(objects, o) })
		if err == nil {
			err = listErr
		}
		return objects
	}
	id := kube.IDOf(object)
	if id.RunsPods() {
		seen.pods = list(kube.Pods, kube.PodSelector(object))
	}
	if id.Is(kube.Deployments) {
		seen.replicaSets = list(kube.ReplicaSets, kube.PodSelector(object))
	}
	if id.Namespace != "" {
		seen.events = list(kube.Events, metav1.ListOptions{FieldSelector: "type=Warning"})
	}
	return seen, err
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
