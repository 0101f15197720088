package state

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/planrun/planrun/internal/kube"
)

// In format 2, a large snapshot may be stored as its changes to an earlier one,
// its base. An object that the base has is then stored as its index there.

// minBase is the size of its objects, in bytes of JSON, from which a snapshot is used as a base.
const minBase = 512 << 10

// A baseIndex finds the objects of a base by their content.
type baseIndex struct {
	positions map[[sha256.Size]byte]int
	size      int
	// secretObjects holds the positions of its Secrets, and secretValues its [Snapshot.Secrets].
	secretObjects []int
	secretValues  []string
}

// outlivesSecret reports whether the base has a secret that a snapshot, which keeps
// these of its objects, lacks. It could not stay without keeping that in the cluster.
func (b *baseIndex) outlivesSecret(snapshot *Snapshot, kept map[int]bool) bool {
	return slices.ContainsFunc(b.secretObjects, func(position int) bool { return !kept[position] }) ||
		slices.ContainsFunc(b.secretValues, func(value string) bool { return !slices.Contains(snapshot.Secrets, value) })
}

// errTooDifferent ends the encoding of changes that are not much smaller than the whole.
var errTooDifferent = errors.New("the snapshot has little in common with its base")

// encodeSnapshot packs a snapshot an object at a time, as its changes if there is a base.
func encodeSnapshot(snapshot *Snapshot, base *baseIndex, salt string) (payload []byte, digest string, err error) {
	rest := *snapshot
	rest.Files = nil
	head, err := json.Marshal(rest)
	if err != nil {
		return nil, "", err
	}
	sum, changed, kept := sha256.New(), 0, map[int]bool{}
	sum.Write([]byte(salt))
	payload = packStream(func(packer io.Writer) {
		out := io.MultiWriter(packer, sum)
		fmt.Fprint(out, `{"files":[`)
		for i, file := range snapshot.Files {
			name, _ := json.Marshal(file.Name)
			fmt.Fprintf(out, `%s{"name":%s,"objects":[`, strings.Repeat(",", min(i, 1)), name)
			for j := 0; j < len(file.Objects) && err == nil; j++ {
				var object []byte
				object, err = json.Marshal(file.Objects[j])
				if base != nil {
					if position, unchanged := base.positions[sha256.Sum256(object)]; unchanged {
						object, kept[position] = strconv.AppendInt(nil, int64(position), 10), true
					} else if changed += len(object); changed > base.size/2 {
						err = errTooDifferent
					}
				}
				fmt.Fprint(out, strings.Repeat(",", min(j, 1)))
				_, _ = out.Write(object) // both write to memory
			}
			fmt.Fprint(out, "]}")
		}
		fmt.Fprintf(out, "]%s", bytes.TrimPrefix(head, []byte(`{"files":null`)))
	})
	if err == nil && base != nil && base.outlivesSecret(snapshot, kept) {
		err = errTooDifferent
	}
	return payload, hex.EncodeToString(sum.Sum(nil)[:8]), err
}

// indexSnapshot reads a payload through, without holding its objects. It fails if that is damaged.
func indexSnapshot(payload []byte) (*baseIndex, error) {
	reader, err := gzip.NewReader(bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	index := &baseIndex{positions: map[[sha256.Size]byte]int{}}
	tokens := jsontext.NewDecoder(io.LimitReader(reader, maxUnpacked), jsontext.AllowDuplicateNames(true))
	for position := 0; ; {
		// Only the objects are this deep: the snapshot, its files, a file, its objects.
		if tokens.StackDepth() == 4 && tokens.PeekKind() == '{' {
			object, err := tokens.ReadValue()
			if err != nil {
				return nil, err
			}
			if bytes.Contains(object, []byte(`"kind":"Secret","metadata"`)) {
				index.secretObjects = append(index.secretObjects, position)
			}
			index.positions[sha256.Sum256(object)] = position
			position, index.size = position+1, index.size+len(object)
			continue
		}
		switch token, err := tokens.ReadToken(); {
		case errors.Is(err, io.EOF):
			return index, nil
		case err != nil:
			return nil, err
		case tokens.StackDepth() == 2 && token.Kind() == '"' && tokens.StackPointer().Parent() == "/secrets":
			index.secretValues = append(index.secretValues, token.String())
		}
	}
}

// decodeSnapshot unpacks a snapshot. It shares the objects of its base, if it has one.
func decodeSnapshot(payload []byte, base *Snapshot) (*Snapshot, error) {
	plain, err := unpack(payload)
	if err != nil {
		return nil, err
	}
	value, err := kube.DecodeJSON(plain) // keeps integers as integers
	fields, isRecord := value.(map[string]any)
	if err != nil || !isRecord {
		return nil, cmp.Or(err, errors.New("it is no snapshot"))
	}
	files, _ := fields["files"].([]any)
	delete(fields, "files")
	snapshot := &Snapshot{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, snapshot); err != nil {
		return nil, err
	}

	var inherited []map[string]any
	for _, file := range cmp.Or(base, &Snapshot{}).Files {
		inherited = append(inherited, file.Objects...)
	}
	for _, item := range files {
		stored, _ := item.(map[string]any)
		objects, _ := stored["objects"].([]any)
		file := SnapshotFile{Name: fmt.Sprint(stored["name"])}
		for _, object := range objects {
			content, isObject := object.(map[string]any)
			if position, isIndex := object.(int64); isIndex && position >= 0 && position < int64(len(inherited)) {
				content = inherited[position]
			} else if !isObject {
				return nil, fmt.Errorf("its base has no object %v", object)
			}
			file.Objects = append(file.Objects, content)
		}
		snapshot.Files = append(snapshot.Files, file)
	}
	return snapshot, nil
}
