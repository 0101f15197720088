// Package logs reads the logs of all of an instance's pods.
package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/clock"
	"github.com/planrun/planrun/internal/deploy/pass"
	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/text"
)

// reconnectAfter lets a pod's status show that its container has ended, before a log that has ended is opened again.
const reconnectAfter = 2 * time.Second

// A Query picks the logs to read.
type Query struct {
	// Follow goes on until the context ends, and takes in pods and containers as they start.
	Follow bool
	// Tail is how many of the last lines of each running container to begin with, or 0 for all.
	Tail int
	// Container, if set, is the name of the only containers to read.
	Container string
}

// A Line is one line of a container's log.
type Line struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Container string `json:"container"`
	Message   string `json:"message"`
}

// A Reader reads one instance's logs.
type Reader struct {
	Query
	State *pass.State
	// Line receives each masked line. An error from it ends the reading.
	Line func(Line) error
	// OnNewPod is called before the logs of containers that start while others are followed.
	OnNewPod func(context.Context) error

	printing sync.Mutex
}

// Read passes on the logs as they are, one container after another.
func (r *Reader) Read(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	finder := newFinder(r.State)
	var pods []*kube.Object
	for _, namespace := range finder.namespaces() {
		listed, err := r.State.Client.List(ctx, kube.Pods, namespace, "")
		if err != nil {
			return err
		}
		pods = append(pods, listed...)
	}
	containers, err := r.containersOf(ctx, finder, pods)
	if err == nil && len(containers) == 0 {
		return fmt.Errorf("%s has no %s that has started", r.State.Instance, r.wanted())
	}
	for _, c := range containers {
		err = errors.Join(err, r.copy(ctx, stop, c, kube.LogQuery{Tail: r.Tail}))
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (r *Reader) wanted() string {
	if r.Container == "" {
		return "container"
	}
	return fmt.Sprintf("container %q", r.Container)
}

func (r *Reader) containersOf(ctx context.Context, finder finder, pods []*kube.Object) (containers []container, err error) {
	for _, pod := range pods {
		owned, err := finder.owns(ctx, pod, 0)
		if err != nil {
			return nil, err
		}
		if owned {
			started, _ := startedIn(pod)
			containers = append(containers, started...)
		}
	}
	return slices.DeleteFunc(containers, func(c container) bool { return r.Container != "" && c.name != r.Container }), nil
}

// Follow passes on lines as they are written, until ctx ends.
func (r *Reader) Follow(ctx context.Context) error {
	var streams sync.WaitGroup
	defer streams.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	finder, watcher := newFinder(r.State), r.State.Client.Watch(ctx)
	defer watcher.Close()
	caches := map[string]*kube.Cache{}
	for _, namespace := range finder.namespaces() {
		caches[namespace] = watcher.Cache(kube.Pods, namespace, metav1.ListOptions{})
	}

	var followed map[container]bool // nil until the first list
	for {
		select {
		case <-watcher.Changed():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		pods, synced, err := podsIn(caches)
		if err == nil && !synced {
			continue
		}
		containers, findErr := r.containersOf(ctx, finder, pods)
		err = cmp.Or(err, findErr)
		fresh, tail := slices.DeleteFunc(slices.Clone(containers), func(c container) bool { return followed[c] }), 0
		switch {
		case err != nil:
		case followed == nil && len(fresh) == 0:
			kube.Notify(ctx, engine.EventNote, fmt.Sprintf("waiting for a %s of %s to start", r.wanted(), r.State.Instance))
		case followed == nil:
			tail = r.Tail
		case len(fresh) > 0:
			err = r.OnNewPod(ctx)
		}
		if err != nil {
			return err
		}
		followed = map[container]bool{}
		for _, c := range containers {
			followed[c] = true
		}
		for _, c := range fresh {
			streams.Go(func() { r.follow(ctx, stop, caches[c.pod.Namespace], c, tail) })
		}
	}
}

func podsIn(caches map[string]*kube.Cache) (pods []*kube.Object, synced bool, err error) {
	synced = true
	for _, cache := range caches {
		_, listed, cacheErr := cache.Get("")
		pods, synced, err = append(pods, cache.All()...), synced && listed, cmp.Or(err, cacheErr)
	}
	return pods, synced, err
}

// follow opens a log again for as long as its container runs, since servers and proxies end idle streams.
func (r *Reader) follow(ctx context.Context, stop context.CancelCauseFunc, pods *kube.Cache, c container, tail int) {
	query, warned := kube.LogQuery{Follow: true, Tail: tail}, ""
	for {
		err := r.copy(ctx, stop, c, query)
		if err == nil {
			query.Tail, query.Since = 0, r.State.Client.Now()
		} else if ctx.Err() == nil && err.Error() != warned {
			warned = err.Error()
			kube.Notify(ctx, engine.EventWarning, warned)
		}
		if clock.Sleep(ctx, reconnectAfter) != nil {
			return
		}
		pod, _, _ := pods.Get(c.pod.Name)
		if pod == nil {
			return
		}
		if _, running := startedIn(pod); !running[c] {
			return
		}
	}
}

// copy passes on a container's log. It fails only if that cannot be opened.
func (r *Reader) copy(ctx context.Context, stop context.CancelCauseFunc, c container, query kube.LogQuery) error {
	query.Container = c.name
	// One node that is down must not hold up the logs of the others.
	stream, err := r.State.Client.Log(kube.WithRequestOptions(ctx, func(o *kube.RequestOptions) { o.NoRetry = true }), c.pod, query)
	if err != nil {
		return err
	}
	defer stream.Close()
	lines := text.NewLines(func(line string) {
		r.printing.Lock()
		defer r.printing.Unlock()
		if ctx.Err() != nil {
			return
		}
		if err := r.Line(Line{Namespace: c.pod.Namespace, Pod: c.pod.Name, Container: c.name, Message: r.State.Mask.Text(line)}); err != nil {
			stop(err)
		}
	})
	defer lines.Flush()
	_, _ = io.Copy(lines, stream) // only a log that is followed can be cut short, and that is opened again
	return nil
}
