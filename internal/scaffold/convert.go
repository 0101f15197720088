package scaffold

import (
	"context"
	"fmt"
	"slices"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/taskserv"
	"github.com/planrun/planrun/internal/text"
)

// convert drafts a taskserv that installs plain manifests as they are.
func (d *Draft) convert(ctx context.Context, path string) error {
	objects, err := d.readManifests(ctx, path)
	if err != nil {
		return err
	}
	for _, o := range objects {
		mode := plainMode
		if o.id.Is(kube.Secrets) {
			mode = 0o600
			d.warn("%s/templates/%s.yaml holds a Secret in the clear; before you commit it, move its data to `credentials` or a ts.Secret value", d.Dir, o.template)
		}
		d.files["templates/"+o.template+".yaml"] = file{[]byte(o.text), mode}
	}

	namespace := chooseNamespace(objects, d.name)
	if !taskserv.ValidName(namespace.name) {
		return fmt.Errorf("%s: %q cannot name a namespace", text.StreamName(path), namespace.name)
	}
	declaration := fmt.Sprintf("namespace | ts.Name | default = %q", namespace.name)
	if namespace.fixed {
		declaration = fmt.Sprintf("# The manifests spell this out, so it is fixed.\n    namespace = %q", namespace.name)
	}
	declared := slices.ContainsFunc(objects, func(o object) bool { return o.id.Is(kube.Namespaces) && o.id.Name == namespace.name })
	if !declared {
		template, err := starter.ReadFile("starter/templates/namespace.yaml.j2")
		if err != nil {
			return err
		}
		d.files["templates/namespace.yaml.j2"] = file{template, plainMode}
		objects = slices.Insert(objects, 0, object{id: kube.Namespaces.Ref("", namespace.name).ID, template: "namespace"})
	}
	d.files[taskserv.ValuesFile] = file{fmt.Appendf(nil, convertedValues, d.name, declaration), plainMode}
	d.files[taskserv.PlanFile] = file{planFor(objects, namespace), plainMode}
	d.files["tests/default/values.ncl"] = file{[]byte("{}\n"), plainMode}
	return nil
}

func (d *Draft) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

const convertedValues = `let ts = import "schemas/lib/taskserv.ncl" in
{
  taskserv | ts.Taskserv = {
    name = %q,
    %s,
    # Add values here. A template sees them as taskserv.NAME once its name ends in .yaml.j2.
  },
}
`
