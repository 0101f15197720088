package kube

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// AwaitedDeletion words a wait for an object to go, and names what holds it.
func AwaitedDeletion(object *Object) string {
	holds := object.GetFinalizers()
	if IDOf(object).Is(Namespaces) {
		for _, condition := range Decode[corev1.NamespaceStatus](object, "status").Conditions {
			if condition.Status == corev1.ConditionTrue {
				holds = append(holds, "\""+condition.Message+"\"")
			}
		}
	}
	if len(holds) == 0 {
		return fmt.Sprintf("%s to go", IDOf(object))
	}
	return fmt.Sprintf("%s to go: it is held by %s", IDOf(object), strings.Join(holds, ", "))
}
