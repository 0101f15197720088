package health

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/text"
)

// FollowLogs passes on the log lines of a workload's pods as their containers
// start. The function that it returns stops it, after the last lines.
func FollowLogs(ctx context.Context, client *kube.Client, workload *kube.Object, line func(string)) (stop func()) {
	ctx, cancel := context.WithCancel(kube.WithRequestOptions(ctx, func(options *kube.RequestOptions) { options.NoRetry = true }))
	var streams sync.WaitGroup
	followed := map[string]bool{}
	follow := func(pods []*kube.Object) {
		for _, object := range pods {
			pod := kube.Decode[corev1.Pod](object)
			for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				key := pod.Name + "/" + container.Name
				if followed[key] || container.State.Running == nil && container.State.Terminated == nil {
					continue
				}
				followed[key] = true
				streams.Go(func() { copyLog(ctx, client, kube.Pods.Ref(pod.Namespace, pod.Name), container.Name, line) })
			}
		}
	}

	watcher := client.Watch(ctx)
	pods := watcher.Cache(kube.Pods, workload.GetNamespace(), kube.PodSelector(workload))
	ended := make(chan struct{})
	streams.Go(func() {
		defer watcher.Close()
		for {
			select {
			case <-watcher.Changed():
				follow(pods.All())
			case <-ended:
				// The watch on the pods may be behind the one on the workload.
				last, _ := client.List(ctx, kube.Pods, workload.GetNamespace(), kube.PodSelector(workload).LabelSelector)
				follow(last)
				return
			}
		}
	})
	return func() {
		defer cancel()
		defer time.AfterFunc(reportTimeout, cancel).Stop()
		close(ended)
		streams.Wait()
	}
}

func copyLog(ctx context.Context, client *kube.Client, pod kube.Ref, container string, line func(string)) {
	stream, err := client.Log(ctx, pod, kube.LogQuery{Container: container, Follow: true})
	if err != nil {
		if ctx.Err() == nil {
			line("(no log: " + err.Error() + ")")
		}
		return
	}
	defer func() { _ = stream.Close() }()
	lines := text.NewLines(line)
	defer lines.Flush()
	_, _ = io.Copy(lines, stream) // a log that is cut short does not fail the step
}
