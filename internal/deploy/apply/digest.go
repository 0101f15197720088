package apply

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"reflect"

	"github.com/planrun/planrun/internal/kube"
)

// Digest sums up a manifest, the live values of its fields, and the set of fields
// that planrun manages. If it equals the digest taken after the last apply, then
// neither the template nor anything that it sets has changed.
func Digest(manifest, live *kube.Object) string {
	var managed map[string]any
	for _, item := range kube.Field[[]any](live, "metadata", "managedFields") {
		if entry, _ := item.(map[string]any); entry["manager"] == kube.Manager && entry["operation"] == "Apply" {
			managed, _ = entry["fieldsV1"].(map[string]any)
		}
	}
	return Sum(manifest.Object, project(manifest.Object, live.Object), managed, live.GetUID())
}

// Sum returns a short digest of values that came from JSON or YAML.
func Sum(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // such values always encode
	return base64.RawStdEncoding.EncodeToString(hash.Sum(nil)[:15])
}

// project returns the part of live that has the shape of wanted. Lists are taken whole.
func project(wanted, live any) any {
	wantedFields, isRecord := wanted.(map[string]any)
	liveFields, isLiveRecord := live.(map[string]any)
	if !isRecord || !isLiveRecord {
		return live
	}
	projected := make(map[string]any, len(wantedFields))
	for key, field := range wantedFields {
		projected[key] = project(field, liveFields[key])
	}
	return projected
}

// content returns an object without its status and the server's metadata.
func content(object *kube.Object) map[string]any {
	return kube.With(kube.WithoutServerMetadata(object), nil, "status").Object
}

func sameContent(a, b *kube.Object) bool {
	return a != nil && b != nil && reflect.DeepEqual(content(a), content(b))
}
