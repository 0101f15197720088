package apply_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/deploy/apply"
	"github.com/planrun/planrun/internal/kube"
)

func TestWavesCreateWhatIsNeededFirst(t *testing.T) {
	groups := map[string]string{
		"Deployment": "apps", "Job": "batch", "CronJob": "batch", "Ingress": "networking.k8s.io",
		"Role": "rbac.authorization.k8s.io", "RoleBinding": "rbac.authorization.k8s.io",
		"CustomResourceDefinition": "apiextensions.k8s.io", "APIService": "apiregistration.k8s.io",
		"ValidatingWebhookConfiguration": "admissionregistration.k8s.io", "Database": "example.com",
	}
	for _, c := range []struct{ kinds, want string }{
		{"", ""},
		{"Secret ConfigMap ServiceAccount", "Secret ConfigMap ServiceAccount"},
		{"Deployment Service ConfigMap Namespace", "Namespace | ConfigMap | Service | Deployment"},
		{"Job RoleBinding Role", "Role | RoleBinding | Job"},
		{"Pod CronJob Ingress PersistentVolumeClaim PersistentVolume", "PersistentVolume | PersistentVolumeClaim | Pod CronJob Ingress"},
		{"Database Deployment CustomResourceDefinition", "CustomResourceDefinition | Deployment | Database"},
		{"Unserved Deployment", "Deployment | Unserved"},
		{"ValidatingWebhookConfiguration APIService Database Deployment", "Deployment | Database | ValidatingWebhookConfiguration APIService"},
	} {
		var objects []*apply.Object
		for kind := range strings.FieldsSeq(c.kinds) {
			object := &apply.Object{Ref: kube.Resource{Group: groups[kind], Kind: kind}.Ref("", "name")}
			if kind == "Unserved" {
				object.UnknownKind = errors.New("no such kind")
			}
			objects = append(objects, object)
		}
		var waves []string
		for _, wave := range apply.Waves(objects) {
			var kinds []string
			for _, object := range wave {
				kinds = append(kinds, object.Kind)
			}
			waves = append(waves, strings.Join(kinds, " "))
		}
		if got := strings.Join(waves, " | "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.kinds, got, c.want)
		}
	}
}
