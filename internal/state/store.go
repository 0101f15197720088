package state

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/planrun/planrun/internal/bundle"
	"github.com/planrun/planrun/internal/kube"
)

// FormatVersion is the newest version of the record and snapshot formats. Only what
// uses a base is stored as version 2, so that an older planrun can read all else.
const FormatVersion = 2

// InstanceLabel marks the objects that hold an instance's state, with its name.
const InstanceLabel = "planrun/state-of"

const recordType = "planrun/state"

const (
	// A Secret holds 1 MiB.
	maxPayload  = 1000 << 10
	maxUnpacked = 1 << 30
)

// A Store reads and writes one instance's state.
type Store struct {
	Client          *kube.Client
	Namespace, Name string

	version string // the resource version of the record as last seen
	stored  []byte // its JSON
	// Each snapshot is read at most once. They are by [SnapshotRef].
	payloads, indexes, snapshots sync.Map
}

// NewStore returns the store of an instance.
func NewStore(client *kube.Client, instance bundle.Instance) *Store {
	return &Store{Client: client, Namespace: instance.Namespace, Name: instance.Name}
}

func (s *Store) ref() kube.Ref { return kube.Secrets.Ref(s.Namespace, "planrun."+s.Name+".state") }

// Load returns the record, which is empty if the instance has none.
func (s *Store) Load(ctx context.Context) (*Record, error) {
	secret, err := s.Client.Get(ctx, s.ref())
	if err != nil || secret == nil {
		s.version, s.stored = "", nil
		return &Record{}, err
	}
	return s.decode(secret)
}

func (s *Store) decode(secret *kube.Object) (*Record, error) {
	record := &Record{}
	payload, err := payloadOf(secret)
	if err != nil {
		return nil, err
	}
	if s.stored, err = unpack(payload); err == nil {
		err = json.Unmarshal(s.stored, record)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); delete it and run init to rebuild it, at the cost of the history", s.ref().ID, err)
	}
	s.version = secret.GetResourceVersion()
	return record, nil
}

// ChangedSinceLoad reports whether the record has been written since Load.
func (s *Store) ChangedSinceLoad(ctx context.Context) (bool, error) {
	secret, err := s.Client.Get(ctx, s.ref())
	return kube.Field[string](secret, "metadata", "resourceVersion") != s.version, err
}

// Save writes the record if it has changed. It never overwrites another run's.
func (s *Store) Save(ctx context.Context, record *Record) error {
	plain, err := json.Marshal(record)
	if err != nil || bytes.Equal(plain, s.stored) {
		return err
	}
	payload := pack(plain)
	if len(payload) > maxPayload {
		return fmt.Errorf("an inventory of %d objects does not fit in a Secret; split the taskserv", len(record.Inventory))
	}
	usesBase := slices.ContainsFunc(record.Snapshots(), SnapshotRef.hasBase)
	secret := s.secret(s.ref(), recordType, payload, usesBase)
	if record.Owner != nil {
		secret = kube.With(secret, record.Owner.label(), "metadata", "labels", ownerLabel)
	}
	var saved *kube.Object
	if s.version == "" {
		saved, err = s.Client.Create(ctx, s.ref(), secret, kube.Write{})
	} else {
		secret.SetResourceVersion(s.version)
		saved, err = s.Client.Update(ctx, s.ref(), secret)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		// The rival may be this very write, whose first reply was lost.
		if saved, err = s.Client.Get(ctx, s.ref()); err == nil && !bytes.Equal(kube.SecretData(saved)["payload"], payload) {
			err = errors.New("another run has changed this instance's state")
		}
	}
	if err != nil {
		return fmt.Errorf("saving the state: %w", err)
	}
	s.version, s.stored = saved.GetResourceVersion(), plain
	return nil
}

// Remove deletes the snapshots, and then the record.
func (s *Store) Remove(ctx context.Context) error {
	if err := s.PruneSnapshots(ctx, &Record{}); err != nil {
		return err
	}
	return s.Client.Delete(ctx, s.ref(), metav1.DeleteOptions{})
}

func (s *Store) secret(ref kube.Ref, kind string, payload []byte, usesBase bool) *kube.Object {
	version := "1"
	if usesBase {
		version = "2"
	}
	secret := s.labelled(ref)
	secret.Object["type"] = kind
	secret.Object["data"] = kube.EncodeData(map[string][]byte{"version": []byte(version), "payload": payload})
	return secret
}

func (s *Store) labelled(ref kube.Ref) *kube.Object {
	object := ref.New()
	object.SetLabels(map[string]string{"app.kubernetes.io/managed-by": "planrun", InstanceLabel: s.Name})
	return object
}

func payloadOf(secret *kube.Object) ([]byte, error) {
	data := kube.SecretData(secret)
	if version, _ := strconv.Atoi(string(data["version"])); version > FormatVersion {
		return nil, fmt.Errorf("%s has format version %d, and this planrun reads up to %d; upgrade planrun",
			kube.IDOf(secret), version, FormatVersion)
	}
	return data["payload"], nil
}

// packers holds gzip writers, which take a megabyte each to make.
var packers = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return writer
}}

func pack(plain []byte) []byte {
	return packStream(func(out io.Writer) { _, _ = out.Write(plain) }) // a buffer takes any write
}

func packStream(write func(io.Writer)) []byte {
	var packed bytes.Buffer
	writer := packers.Get().(*gzip.Writer)
	defer packers.Put(writer)
	writer.Reset(&packed)
	write(writer)
	_ = writer.Close()
	return packed.Bytes()
}

func unpack(packed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, maxUnpacked))
}
