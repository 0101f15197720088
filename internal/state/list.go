package state

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/bundle"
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

// Peek is [Store.Load], but tells a record that cannot be read from a request that has failed.
func (s *Store) Peek(ctx context.Context) (record *Record, unreadable, err error) {
	secret, err := s.Client.Get(ctx, s.ref())
	if secret == nil {
		return &Record{}, nil, err
	}
	record, unreadable = s.decode(secret)
	return record, unreadable, nil
}

// ownerLabel lets the server pick the records of one environment. Its value is a digest, as names may hold any text.
const ownerLabel = "planrun/environment"

func (o Owner) label() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", o.Workspace, o.Environment))
	return hex.EncodeToString(sum[:12])
}

// Instances lists those that belong to the environment, in a namespace or in all if it is empty. It reads no record.
func (o Owner) Instances(ctx context.Context, client *kube.Client, namespace string) (instances []bundle.Instance, err error) {
	records, err := client.Metadata(ctx, kube.Secrets, namespace, metav1.ListOptions{LabelSelector: ownerLabel + "=" + o.label()})
	for _, record := range records {
		instances = append(instances, bundle.Instance{Namespace: record.Namespace, Name: record.Labels[InstanceLabel]})
	}
	return instances, err
}
