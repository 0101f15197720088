package validate

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var update = flag.Bool("update", false, "rewrite kinds.txt")

func TestTableOfKindsMatchesTheKubernetesAPI(t *testing.T) {
	scheme := runtime.NewScheme()
	for _, add := range []func(*runtime.Scheme) error{
		admissionv1.AddToScheme, appsv1.AddToScheme, autoscalingv1.AddToScheme, autoscalingv2.AddToScheme, batchv1.AddToScheme,
		certificatesv1.AddToScheme, coordinationv1.AddToScheme, corev1.AddToScheme, discoveryv1.AddToScheme,
		flowcontrolv1.AddToScheme, networkingv1.AddToScheme, nodev1.AddToScheme, policyv1.AddToScheme, rbacv1.AddToScheme,
		resourcev1.AddToScheme, schedulingv1.AddToScheme, storagev1.AddToScheme,
	} {
		if err := add(scheme); err != nil {
			t.Fatal(err)
		}
	}
	lines := tableLines{}
	enums := enumsOf(t, scheme)
	for kind, goType := range scheme.AllKnownTypes() {
		if reflect.PointerTo(goType).Implements(reflect.TypeFor[metav1.Object]()) {
			lines["kind "+kind.GroupVersion().String()+" "+kind.Kind] = " " + lines.name(goType, enums)
		}
	}
	want := "# Generated from k8s.io/api by `go test ./internal/validate -update`.\n"
	for _, head := range slices.Sorted(maps.Keys(lines)) {
		want += head + lines[head] + "\n"
	}
	if *update {
		if err := os.WriteFile("kinds.txt", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, table); diff != "" {
		t.Errorf("kinds.txt is out of date; run this test with -update (-want +got):\n%s", diff)
	}
}

// tableLines maps the head of each line to its rest.
type tableLines map[string]string

// name spells a type as the table does, and adds the records that it is made of.
func (lines tableLines) name(goType reflect.Type, enums map[string][]string) string {
	switch goType {
	case reflect.TypeFor[resource.Quantity]():
		return "quantity"
	case reflect.TypeFor[intstr.IntOrString]():
		return "int-or-string"
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime]():
		return "time"
	case reflect.TypeFor[[]byte]():
		return "base64"
	}
	switch kind := goType.Kind(); {
	case kind == reflect.Pointer:
		return lines.name(goType.Elem(), enums)
	case reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return "any"
	case kind == reflect.Slice:
		return "[]" + lines.name(goType.Elem(), enums)
	case kind == reflect.Map:
		return "{}" + lines.name(goType.Elem(), enums)
	case goType.PkgPath() == "":
		return kind.String()
	}
	name := shortName(goType.PkgPath(), goType.Name())
	if values := enums[name]; values != nil {
		lines["enum "+name] = " " + strings.Join(values, " ")
		return name
	} else if goType.Kind() != reflect.Struct {
		return goType.Kind().String()
	}
	if _, seen := lines["record "+name]; !seen {
		lines["record "+name] = ""
		lines["record "+name] = lines.fields(goType, enums)
	}
	return name
}

func (lines tableLines) fields(goType reflect.Type, enums map[string][]string) (text string) {
	for field := range goType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			text += " " + name + ":" + lines.name(field.Type, enums)
		} else if field.Anonymous {
			text += lines.fields(field.Type, enums)
		}
	}
	return text
}
