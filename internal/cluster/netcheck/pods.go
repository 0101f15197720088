package netcheck

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/planrun/planrun/internal/fanout"
	"github.com/planrun/planrun/internal/health"
	"github.com/planrun/planrun/internal/kube"
)

const label = "planrun/network-check"

// podManifest meets the restricted Pod Security Standard. It has no priority, so a full node turns it away and evicts nothing.
const podManifest = `
metadata: {labels: {` + label + `: %q}}
spec:
  nodeName: %q
  restartPolicy: Never
  automountServiceAccountToken: false
  tolerations: [{operator: Exists}]
  securityContext: {runAsNonRoot: true, runAsUser: 65535, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: pause
      image: %q
      imagePullPolicy: IfNotPresent
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`

// startPods returns a probe for each node that takes a pod.
func (c Check) startPods(ctx context.Context) ([]*probe, error) {
	if err := DeletePods(ctx, c.Client, c.Cluster); err != nil { // those of a run that was killed
		return nil, err
	}
	probes := make([]*probe, len(c.Nodes))
	err := fanout.UntilError(len(c.Nodes), maxConcurrent, func(i int) (err error) {
		probes[i], err = c.startPod(ctx, c.Nodes[i])
		return err
	})
	return slices.DeleteFunc(probes, func(p *probe) bool { return p == nil }), err
}

// startPod returns nil if a policy or a full node refuses the pod, which says nothing of the network.
func (c Check) startPod(ctx context.Context, node Node) (*probe, error) {
	ctx, done := context.WithTimeout(ctx, c.StartTimeout+requestTimeout)
	defer done()
	ref := kube.Pods.Ref(metav1.NamespaceSystem, "planrun-network-check-"+node.Name)
	pod := ref.New()
	if err := yaml.Unmarshal(fmt.Appendf(nil, podManifest, c.Cluster, node.Name, node.Image), &pod.Object); err != nil {
		return nil, err
	}
	pod.SetNamespace(ref.Namespace)
	pod.SetName(ref.Name)
	if _, err := c.Client.Apply(ctx, ref, pod, kube.Write{}); apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		c.Warn("the pod network is not checked on %s: %v", node.Name, err)
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	starting, cancel := context.WithTimeout(ctx, c.StartTimeout)
	defer cancel()
	notStarted := health.Waiter{Client: c.Client, FailAfter: c.Patience}.Wait(starting, []kube.Ref{ref})
	pod, err := c.Client.Get(ctx, ref)
	switch status := kube.Decode[corev1.PodStatus](pod, "status"); {
	case err != nil:
		return nil, err
	case status.Phase == corev1.PodFailed && status.Reason != "":
		c.Warn("the pod network is not checked on %s: %s", node.Name, status.Message)
		return nil, nil
	case notStarted != nil:
		return nil, fmt.Errorf("%s is Ready, but pods do not start on it: %w", node.Name, notStarted)
	case pod == nil:
		return nil, fmt.Errorf("%s was deleted during the check", ref.ID)
	default:
		return &probe{Node: node, uid: string(pod.GetUID()), ip: status.PodIP}, nil
	}
}

// DeletePods deletes the pods of a cluster's checks. They hold nothing, so it does not wait for their kubelets.
func DeletePods(ctx context.Context, client *kube.Client, cluster string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pods, err := client.List(ctx, kube.Pods, metav1.NamespaceSystem, label+"="+cluster)
	if err != nil {
		return err
	}
	return fanout.All(len(pods), maxConcurrent, func(i int) error {
		return client.Delete(ctx, kube.Pods.Ref(metav1.NamespaceSystem, pods[i].GetName()), *metav1.NewDeleteOptions(0))
	})
}

// dnsServerFault says why CoreDNS is not ready, if it is there and is not.
func (c Check) dnsServerFault(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ref := kube.Deployments.Ref(metav1.NamespaceSystem, "coredns")
	deployment, _ := c.Client.Get(ctx, ref) // the finding stands without it
	if deployment == nil {
		return ""
	}
	return health.Diagnose(ctx, c.Client, ref, deployment).Reason
}
