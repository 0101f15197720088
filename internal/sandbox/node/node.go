// Package node simulates what a control plane lacks without machines: the
// scheduler, a kubelet, a volume provisioner and a load balancer. It reports
// what they would report, in their words, and runs no containers.
package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// Name is the name of the Node object.
const Name = "sandbox"

const address = "127.0.0.1"

// A Node is the running simulation.
type Node struct {
	core *rest.RESTClient

	nodes    *collection[*corev1.Node]
	pods     *collection[*corev1.Pod]
	claims   *collection[*corev1.PersistentVolumeClaim]
	volumes  *collection[*corev1.PersistentVolume]
	classes  *collection[*storagev1.StorageClass]
	services *collection[*corev1.Service]

	tracker  podTracker
	balancer balancer
	kubelet  *http.Server

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start registers the node and simulates it until Stop. The context bounds only
// the start. The kubelet's endpoint presents the self-signed certificate, and
// requires it of the API server.
func Start(ctx context.Context, config *rest.Config, certificate tls.Certificate) (*Node, error) {
	core, storage, err := newClients(config)
	if err != nil {
		return nil, err
	}
	n := &Node{
		core:     core,
		nodes:    newCollection(core, "nodes", &corev1.Node{}),
		pods:     newCollection(core, "pods", &corev1.Pod{}),
		claims:   newCollection(core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}),
		volumes:  newCollection(core, "persistentvolumes", &corev1.PersistentVolume{}),
		classes:  newCollection(storage, "storageclasses", &storagev1.StorageClass{}),
		services: newCollection(core, "services", &corev1.Service{}),
	}
	// client-go logs through the context, and the sandbox prints nothing.
	lifetime, cancel := context.WithCancel(klog.NewContext(context.WithoutCancel(ctx), logr.Discard()))
	n.cancel = cancel
	if err := n.start(ctx, lifetime, certificate); err != nil {
		n.Stop()
		return nil, fmt.Errorf("start the simulated node: %w", err)
	}
	return n, nil
}

func (n *Node) start(ctx, lifetime context.Context, certificate tls.Certificate) error {
	port, err := n.serveKubelet(lifetime, certificate)
	if err != nil {
		return err
	}
	if err := n.nodes.create(ctx, nodeObject(port)); err != nil {
		return err
	}
	for _, class := range storageClasses() {
		if err := n.classes.create(ctx, class); err != nil {
			return err
		}
	}

	n.pods.onDelete(func(pod *corev1.Pod) { n.tracker.forget(pod.UID) })
	n.claims.onChange(func(claim *corev1.PersistentVolumeClaim) { n.pods.enqueueIn(claim.Namespace) })
	n.pods.reconcile(lifetime, &n.running, 4, n.syncPod)
	n.claims.reconcile(lifetime, &n.running, 2, n.syncClaim)
	n.volumes.reconcile(lifetime, &n.running, 1, n.syncVolume)
	n.services.reconcile(lifetime, &n.running, 1, n.syncService)

	for _, informer := range []cache.SharedIndexInformer{
		n.nodes.informer, n.classes.informer, n.volumes.informer,
		n.claims.informer, n.services.informer, n.pods.informer,
	} {
		n.running.Go(func() { informer.RunWithContext(lifetime) })
		select {
		case <-informer.HasSyncedChecker().Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Stop ends the simulation and waits for its goroutines.
func (n *Node) Stop() {
	n.cancel()
	if n.kubelet != nil {
		n.kubelet.Close()
	}
	n.running.Wait()
}

func nodeObject(kubeletPort int32) *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("1k"),
		corev1.ResourceMemory: resource.MustParse("4Ti"),
		corev1.ResourcePods:   resource.MustParse("100k"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: Name, Labels: map[string]string{
			corev1.LabelHostname:   Name,
			corev1.LabelOSStable:   "linux",
			corev1.LabelArchStable: "amd64",
		}},
		Status: corev1.NodeStatus{
			Capacity:        capacity,
			Allocatable:     capacity,
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: kubeletPort}},
			NodeInfo:        corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: "amd64", KubeletVersion: "simulated"},
			Conditions: []corev1.NodeCondition{{
				Type:               corev1.NodeReady,
				Status:             corev1.ConditionTrue,
				Reason:             "KubeletReady",
				Message:            "this node is simulated and runs no containers",
				LastHeartbeatTime:  metav1.Now(),
				LastTransitionTime: metav1.Now(),
			}},
		},
	}
}
