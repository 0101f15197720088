package state

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/kube"
)

// Each visits the records of a namespace, or of all if it is empty. One that
// cannot be read is passed on as an error, so that it does not hide the others.
func Each(ctx context.Context, client *kube.Client, namespace string, visit func(*Store, *Record, error)) error {
	match := metav1.ListOptions{LabelSelector: InstanceLabel, FieldSelector: "type=" + recordType}
	_, err := client.Each(ctx, kube.Secrets, namespace, match, func(secret *kube.Object) {
		store := &Store{Client: client, Namespace: secret.GetNamespace(), Name: secret.GetLabels()[InstanceLabel]}
		record, err := store.decode(secret)
		visit(store, record, err)
	})
	return err
}
