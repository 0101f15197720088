package node

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// serveExec pretends to run a command. It speaks SPDY only, because the API
// server translates its clients' WebSockets.
func (n *Node) serveExec(w http.ResponseWriter, req *http.Request) {
	pod, ok := n.podOf(w, req)
	if !ok {
		return
	}
	if container := req.PathValue("container"); statusOf(pod, container).State.Running == nil {
		http.Error(w, fmt.Sprintf("container not found (%q)", container), http.StatusInternalServerError)
		return
	}
	if _, err := httpstream.Handshake(req, w, []string{remotecommand.StreamProtocolV4Name}); err != nil {
		return // Handshake has answered
	}
	ctx, cancel := context.WithTimeout(req.Context(), remotecommand.DefaultStreamCreationTimeout)
	defer cancel()

	opened := make(chan httpstream.Stream)
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, req, func(stream httpstream.Stream, replySent <-chan struct{}) error {
		go func() {
			<-replySent
			select {
			case opened <- stream:
			case <-ctx.Done():
			}
		}()
		return nil
	})
	if conn == nil {
		return // so has UpgradeResponse
	}
	defer conn.Close()

	streams := map[string]httpstream.Stream{}
	for len(streams) < expectedStreams(req) {
		select {
		case stream := <-opened:
			streams[stream.Headers().Get(corev1.StreamType)] = stream
		case <-ctx.Done():
			return
		}
	}
	simulateExec(req.URL.Query()[corev1.ExecCommandParam], streams)

	// Closing first could reset the streams before the client has read them.
	select {
	case <-conn.CloseChan():
	case <-ctx.Done():
	case <-time.After(5 * time.Second):
	}
}

// expectedStreams counts one stream for the exit status and one for each option.
func expectedStreams(req *http.Request) int {
	count, query := 1, req.URL.Query()
	for _, option := range []string{corev1.ExecStdinParam, corev1.ExecStdoutParam, corev1.ExecTTYParam} {
		if query.Get(option) == "1" {
			count++
		}
	}
	if query.Get(corev1.ExecStderrParam) == "1" && query.Get(corev1.ExecTTYParam) != "1" {
		count++
	}
	return count
}

func simulateExec(command []string, streams map[string]httpstream.Stream) {
	for _, input := range []string{corev1.StreamTypeStdin, corev1.StreamTypeResize} {
		if stream := streams[input]; stream != nil {
			go io.Copy(io.Discard, stream) //nolint:errcheck // ends with the connection
		}
	}
	if stdout := streams[corev1.StreamTypeStdout]; stdout != nil {
		fmt.Fprintf(stdout, "the planrun sandbox runs no containers; simulated: %s\n", strings.Join(command, " "))
	}
	if result := streams[corev1.StreamTypeError]; result != nil {
		_ = json.NewEncoder(result).Encode(exitStatus(command)) // fails only if the client has gone
	}
	for _, stream := range streams {
		stream.Close()
	}
}

func exitStatus(command []string) metav1.Status {
	if len(command) == 0 || command[0] != "false" {
		return metav1.Status{Status: metav1.StatusSuccess}
	}
	return metav1.Status{
		Status:  metav1.StatusFailure,
		Reason:  remotecommand.NonZeroExitCodeReason,
		Message: "command terminated with non-zero exit code: 1",
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: remotecommand.ExitCodeCauseType, Message: "1"}}},
	}
}
