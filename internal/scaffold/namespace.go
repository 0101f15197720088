package scaffold

import (
	"strings"

	"github.com/planrun/planrun/internal/kube"
)

// An instanceNamespace is where an imported taskserv goes.
type instanceNamespace struct {
	name string
	// fixed says that every object spells the name out, so that -n could move none.
	fixed bool
}

// chooseNamespace guesses the instance's namespace. Manifests do not say which
// namespace Helm or kubectl was given, so wherever that mattered it is only a default.
func chooseNamespace(objects []object, taskservName string) instanceNamespace {
	crds := crdsAmong(objects)
	var names []string // in order of first mention
	mentions, implicit := map[string]int{}, 0
	for _, o := range objects {
		name := o.id.Namespace
		switch {
		case o.id.Is(kube.Namespaces):
			name = o.id.Name
		case kube.LooksClusterScoped(o.id.GroupKind(), crds):
			continue
		case name == "":
			implicit++
			continue
		}
		if mentions[name] == 0 {
			names = append(names, name)
		}
		mentions[name]++
	}
	if implicit == 0 && len(names) == 1 {
		return instanceNamespace{name: names[0], fixed: true}
	}
	if mentions[taskservName] > 0 {
		return instanceNamespace{name: taskservName}
	}

	// A dashboard in monitoring or a role in kube-system is no reason to put there
	// the objects that name no namespace.
	chosen, most := taskservName, 0
	for _, name := range names {
		declared := len(filter(objects, func(o object) bool { return o.id.Is(kube.Namespaces) && o.id.Name == name })) > 0
		likely := implicit == 0 || (declared || mentions[name] > implicit) && !strings.HasPrefix(name, "kube-")
		if likely && mentions[name] > most {
			chosen, most = name, mentions[name]
		}
	}
	return instanceNamespace{name: chosen}
}
