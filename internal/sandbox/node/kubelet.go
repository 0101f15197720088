package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/planrun/planrun/internal/clock"
)

const defaultLog = "the planrun sandbox runs no containers, so this pod has no real log"

// serveKubelet serves the endpoints behind pods/log and pods/exec.
func (n *Node) serveKubelet(lifetime context.Context, certificate tls.Certificate) (port int32, err error) {
	listener, err := net.Listen("tcp4", address+":0")
	if err != nil {
		return 0, err
	}
	apiServer := x509.NewCertPool()
	apiServer.AddCert(certificate.Leaf)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", n.serveLogs)
	mux.HandleFunc("/exec/{namespace}/{pod}/{container}", n.serveExec)
	n.kubelet = &http.Server{
		Handler:     mux,
		BaseContext: func(net.Listener) context.Context { return lifetime },
		ErrorLog:    log.New(io.Discard, "", 0),
	}
	listener = tls.NewListener(listener, &tls.Config{
		Certificates: []tls.Certificate{certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ClientCAs:    apiServer,
	})
	n.running.Go(func() { _ = n.kubelet.Serve(listener) }) // until Stop closes it
	return int32(listener.Addr().(*net.TCPAddr).Port), nil
}

// podOf asks the server, as the caller may know more than the cache does yet.
// It answers the request itself if it fails.
func (n *Node) podOf(w http.ResponseWriter, req *http.Request) (*corev1.Pod, bool) {
	var pod corev1.Pod
	err := n.core.Get().Namespace(req.PathValue("namespace")).Resource("pods").Name(req.PathValue("pod")).Do(req.Context()).Into(&pod)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
	}
	return &pod, err == nil
}

func (n *Node) serveLogs(w http.ResponseWriter, req *http.Request) {
	pod, ok := n.podOf(w, req)
	if !ok {
		return
	}
	container, query := req.PathValue("container"), req.URL.Query()
	previous := query.Get("previous") == "true"
	if problem := whyNoLog(pod, container, previous); problem != "" {
		http.Error(w, problem, http.StatusBadRequest)
		return
	}

	text := strings.TrimSuffix(cmp.Or(pod.Annotations[LogAnnotation], defaultLog), "\n")
	lines := strings.Split(text, "\n")
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil && tail >= 0 && tail < len(lines) {
		lines = lines[len(lines)-tail:]
	}
	w.Header().Set("Content-Type", "text/plain")
	for _, line := range lines {
		fmt.Fprintln(w, line)
	}
	if query.Get("follow") == "true" && !previous && http.NewResponseController(w).Flush() == nil {
		n.awaitExit(req.Context(), pod, container)
	}
}

func whyNoLog(pod *corev1.Pod, container string, previous bool) string {
	status := statusOf(pod, container)
	switch {
	case status.LastTerminationState.Terminated != nil:
		return ""
	case previous:
		return fmt.Sprintf("previous terminated container %q in pod %q not found", container, pod.Name)
	case status.State.Running != nil, status.State.Terminated != nil:
		return ""
	}
	reason := "ContainerCreating"
	if status.State.Waiting != nil {
		reason = status.State.Waiting.Reason
	}
	switch reason {
	case "ErrImagePull":
		reason = "image can't be pulled"
	case "ImagePullBackOff":
		reason = "trying and failing to pull image"
	}
	return fmt.Sprintf("container %q in pod %q is waiting to start: %s", container, pod.Name, reason)
}

// awaitExit returns when the container no longer runs.
func (n *Node) awaitExit(ctx context.Context, pod *corev1.Pod, container string) {
	for statusOf(pod, container).State.Running != nil && !hasEnded(pod) {
		if clock.Sleep(ctx, retryPeriod) != nil {
			return
		}
		current, ok := n.pods.get(pod.Namespace, pod.Name)
		if !ok || current.UID != pod.UID {
			return
		}
		pod = current
	}
}
