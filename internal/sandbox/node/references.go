package node

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// A source is a Secret or a ConfigMap that a pod refers to.
type source struct {
	secret bool
	name   string
}

func secret(name string) source    { return source{secret: true, name: name} }
func configMap(name string) source { return source{name: name} }

func (s source) notFound() string {
	if s.secret {
		return fmt.Sprintf("secret %q not found", s.name)
	}
	return fmt.Sprintf("configmap %q not found", s.name)
}

// references checks one pod's Secrets and ConfigMaps. It fetches them when asked
// rather than watching them all, which would slow every write in a benchmark.
type references struct {
	core      *rest.RESTClient
	namespace string
}

func (r references) keys(ctx context.Context, s source) ([]string, error) {
	get := r.core.Get().Namespace(r.namespace).Name(s.name)
	if s.secret {
		var object corev1.Secret
		err := get.Resource("secrets").Do(ctx).Into(&object)
		return slices.Collect(maps.Keys(object.Data)), err
	}
	var object corev1.ConfigMap
	err := get.Resource("configmaps").Do(ctx).Into(&object)
	return slices.AppendSeq(slices.Collect(maps.Keys(object.Data)), maps.Keys(object.BinaryData)), err
}

// A requirement is a source that must exist and hold some keys, unless it is optional.
type requirement struct {
	source
	optional *bool
	keys     []string
}

// checkEnv returns the kubelet's error message for a container's environment, if any.
func (r references) checkEnv(ctx context.Context, container corev1.Container) (string, error) {
	return r.check(ctx, envRequirements(container), func(s source, key string) string {
		kind := "ConfigMap"
		if s.secret {
			kind = "Secret"
		}
		return fmt.Sprintf("couldn't find key %s in %s %s/%s", key, kind, r.namespace, s.name)
	})
}

// checkVolume returns the kubelet's error message for a volume's content, if any.
func (r references) checkVolume(ctx context.Context, volume corev1.Volume) (string, error) {
	return r.check(ctx, volumeRequirements(volume), func(s source, key string) string {
		if s.secret {
			return "references non-existent secret key: " + key
		}
		return "configmap references non-existent config key: " + key
	})
}

func (r references) check(ctx context.Context, requirements []requirement, lacksKey func(source, string) string) (string, error) {
	for _, requirement := range requirements {
		if requirement.optional != nil && *requirement.optional {
			continue
		}
		present, err := r.keys(ctx, requirement.source)
		if apierrors.IsNotFound(err) {
			return requirement.notFound(), nil
		} else if err != nil {
			return "", err
		}
		for _, key := range requirement.keys {
			if !slices.Contains(present, key) {
				return lacksKey(requirement.source, key), nil
			}
		}
	}
	return "", nil
}

func envRequirements(container corev1.Container) []requirement {
	var requirements []requirement
	for _, from := range container.EnvFrom {
		if ref := from.SecretRef; ref != nil {
			requirements = append(requirements, requirement{secret(ref.Name), ref.Optional, nil})
		}
		if ref := from.ConfigMapRef; ref != nil {
			requirements = append(requirements, requirement{configMap(ref.Name), ref.Optional, nil})
		}
	}
	for _, env := range container.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			requirements = append(requirements, requirement{secret(ref.Name), ref.Optional, []string{ref.Key}})
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			requirements = append(requirements, requirement{configMap(ref.Name), ref.Optional, []string{ref.Key}})
		}
	}
	return requirements
}

func volumeRequirements(volume corev1.Volume) []requirement {
	var requirements []requirement
	if ref := volume.Secret; ref != nil {
		requirements = append(requirements, requirement{secret(ref.SecretName), ref.Optional, itemKeys(ref.Items)})
	}
	if ref := volume.ConfigMap; ref != nil {
		requirements = append(requirements, requirement{configMap(ref.Name), ref.Optional, itemKeys(ref.Items)})
	}
	if volume.Projected == nil {
		return requirements
	}
	for _, projection := range volume.Projected.Sources {
		if ref := projection.Secret; ref != nil {
			requirements = append(requirements, requirement{secret(ref.Name), ref.Optional, itemKeys(ref.Items)})
		}
		// Every pod mounts the root CA, which a new namespace gets a moment late.
		if ref := projection.ConfigMap; ref != nil && ref.Name != "kube-root-ca.crt" {
			requirements = append(requirements, requirement{configMap(ref.Name), ref.Optional, itemKeys(ref.Items)})
		}
	}
	return requirements
}

func itemKeys(items []corev1.KeyToPath) []string {
	var keys []string
	for _, item := range items {
		keys = append(keys, item.Key)
	}
	return keys
}
