package bundle

import (
	"encoding/base64"
	"maps"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/secret"
)

// OwnerAnnotation names the instance that an object belongs to, as NAMESPACE/NAME.
const OwnerAnnotation = "planrun/owner"

// An Instance is one installation of a taskserv.
type Instance struct{ Namespace, Name string }

func (i Instance) String() string { return i.Namespace + "/" + i.Name }

// NamespaceRef refers to the namespace that holds the instance's state and lock.
func (i Instance) NamespaceRef() kube.Ref { return kube.Namespaces.Ref("", i.Namespace) }

// KeypairSecret names the Secret with the instance's keys.
func (i Instance) KeypairSecret() string { return i.Name + "-keypair" }

// CredentialsSecret names the Secret with the instance's credentials.
func (i Instance) CredentialsSecret() string { return i.Name + "-credentials" }

// GeneratedSecret names the Secret with what the instance's charts have generated.
func (i Instance) GeneratedSecret() string { return "planrun." + i.Name + ".generated" }

// IsKeySecret reports whether a Secret's name is one of those three.
func (i Instance) IsKeySecret(name string) bool {
	return name == i.KeypairSecret() || name == i.CredentialsSecret() || name == i.GeneratedSecret()
}

// Mark returns a manifest as it is applied: with the owner annotation, and without
// what a server-side apply refuses. It shares the rest with its argument.
func (i Instance) Mark(object *kube.Object) *kube.Object {
	manifest := kube.WithoutServerMetadata(kube.WithoutDuplicates(object))
	manifest = kube.With(manifest, i.String(), "metadata", "annotations", OwnerAnnotation)

	// An apply of stringData would own that field and not the data, so a key
	// that the template drops would stay for ever.
	if plain := kube.Field[map[string]any](manifest, "stringData"); secret.IsSecret(object.Object) && plain != nil {
		data := map[string]any{}
		maps.Copy(data, kube.Field[map[string]any](manifest, "data"))
		for key := range plain {
			data[key] = base64.StdEncoding.EncodeToString([]byte(kube.Field[string](manifest, "stringData", key)))
		}
		manifest.Object["data"] = data
		delete(manifest.Object, "stringData")
	}
	return manifest
}
