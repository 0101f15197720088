package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
)

// A LogQuery picks part of a container's log.
type LogQuery struct {
	Container string
	// Previous asks for the run before the current one.
	Previous bool
	Follow   bool
	// Tail is how many of the last lines to return, or 0 for all.
	Tail int
	// Since, if set, leaves out the lines from before that second.
	Since time.Time
}

// Log opens a container's log.
func (c *Client) Log(ctx context.Context, pod Ref, query LogQuery) (io.ReadCloser, error) {
	request := podPath(c.rest.Get(), pod, "log").Param("container", query.Container).
		Param("previous", strconv.FormatBool(query.Previous)).Param("follow", strconv.FormatBool(query.Follow))
	if query.Tail > 0 {
		request.Param("tailLines", strconv.Itoa(query.Tail))
	}
	if !query.Since.IsZero() {
		request.Param("sinceTime", query.Since.UTC().Format(time.RFC3339))
	}
	stream, err := request.SetHeader("Accept", "*/*").Stream(ctx)
	return stream, pod.wrap(err)
}

// Evict asks for a pod to be deleted. A 429 means that a disruption budget forbids it for now.
func (c *Client) Evict(ctx context.Context, pod *Object) error {
	ref := Pods.Ref(pod.GetNamespace(), pod.GetName())
	eviction := &Object{Object: map[string]any{
		"apiVersion": "policy/v1", "kind": "Eviction",
		"metadata":      map[string]any{"name": ref.Name, "namespace": ref.Namespace},
		"deleteOptions": map[string]any{"preconditions": map[string]any{"uid": string(pod.GetUID())}},
	}}
	_, err := c.dynamicFor(Pods, ref.Namespace).Create(ctx, eviction, metav1.CreateOptions{}, "eviction")
	return ref.wrap(err)
}

// Exec runs a command in a container, and fails if it exits with an error.
// It is not retried, since the command may have run.
func (c *Client) Exec(ctx context.Context, pod Ref, container string, command []string, stdout, stderr io.Writer) error {
	config := rest.CopyConfig(c.config)
	if c.fence != nil {
		// As for any write, the fence is checked after the login.
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripperFunc(func(request *http.Request) (*http.Response, error) {
				if err := c.fence(ctx); err != nil {
					return nil, err
				}
				return next.RoundTrip(request)
			})
		})
	}
	request := podPath(c.rest.Post(), pod, "exec").Param("container", container).Param("stdout", "true").Param("stderr", "true")
	for _, word := range command {
		request.Param("command", word)
	}
	websocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, request.URL().String())
	if err != nil {
		return err
	}
	spdy, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, request.URL())
	if err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	return pod.wrap(executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: stdout, Stderr: stderr}))
}

// impossiblePodName is a name that no pod can have. The server checks
// permission before existence, so a request for it tests only the permission.
const impossiblePodName = "planrun--none-"

// CheckExecAllowed returns an error if the user may not run commands in a namespace's pods.
func (c *Client) CheckExecAllowed(ctx context.Context, namespace string) error {
	err := podPath(c.rest.Post(), Pods.Ref(namespace, impossiblePodName), "exec").Param("dryRun", "All").Do(ctx).Error()
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("the user may not create pods/exec in the namespace %s", namespace)
	}
	return nil
}

// CheckPodDeleteAllowed returns an error if the user may not delete a namespace's pods.
func (c *Client) CheckPodDeleteAllowed(ctx context.Context, namespace string) error {
	err := c.Delete(ctx, Pods.Ref(namespace, impossiblePodName), metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("the user may not delete pods in the namespace %s", namespace)
	}
	return nil
}

func podPath(request *rest.Request, pod Ref, subresource string) *rest.Request {
	return request.AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource(subresource)
}
