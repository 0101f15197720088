package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// generate writes the workloads that are too large to keep in the repository. They are the same every time.
func (j job) generate() error {
	g := generator{Rand: rand.New(rand.NewPCG(1, 2)), files: map[string]string{}}
	switch j.chart {
	case "stack":
		g.stack()
	case "large-configmaps":
		for i := range j.count {
			g.files[fmt.Sprintf("%02d.yaml", i/100)] += configMap(fmt.Sprint("large-", i), g.prose(4<<10))
		}
	case "large-crds":
		for i := range j.count {
			g.files[fmt.Sprintf("%03d.yaml", i)] = g.crd(fmt.Sprint("Large", i), 200<<10, 100)
		}
	default:
		return nil
	}
	if j.chart != "stack" {
		g.files["version.yaml"] = fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: version}, data: {version: %q}}\n", strconv.Itoa(j.version))
	}
	err := os.RemoveAll(j.source())
	for name, content := range g.files {
		path := filepath.Join(j.source(), name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
	}
	return err
}

type generator struct {
	*rand.Rand
	files map[string]string
}

// prose packs about as well as real descriptions and settings do.
func (g generator) prose(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString("w" + strconv.FormatInt(int64(g.IntN(1+g.IntN(2000)))*7919, 36) + " ")
	}
	return strings.TrimSpace(text.String())
}

func configMap(name, text string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  text: %s\n", name, text)
}

func (g generator) crd(kind string, size, distinct int) string {
	// Real schemas repeat the descriptions of a few common types.
	descriptions := make([]string, distinct)
	for i := range descriptions {
		descriptions[i] = g.prose(180)
	}
	var schema strings.Builder
	for i := 0; schema.Len() < size; i++ {
		const at = "                "
		fmt.Fprintf(&schema, "%sgroup%d:\n%[1]s  type: object\n%[1]s  properties:\n", at, i)
		for field := range 10 {
			fmt.Fprintf(&schema, "%s    field%d:\n%[1]s      type: string\n%[1]s      description: %[3]s\n", at, field, descriptions[g.IntN(len(descriptions))])
		}
	}
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[2]ss.bench.example.com
spec:
  group: bench.example.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
%[3]s`, kind, strings.ToLower(kind), schema.String())
}

// stack has the shape of kube-prometheus-stack: 135 objects and 5 MB, most of it in ten CRDs.
func (g generator) stack() {
	g.files["Chart.yaml"] = "apiVersion: v2\nname: stack\nversion: 1.0.0\n"
	g.files["templates/_helpers.tpl"] = `{{ define "labels" }}app: bench
chart: {{ .Chart.Name }}-{{ .Chart.Version }}
release: {{ .Release.Name | quote }}{{ end }}`
	g.files["values.yaml"] = "version: 1\ncount: 0\n"
	for i := range 1500 {
		g.files["values.yaml"] += fmt.Sprintf("# %s\nsetting%d: {enabled: true}\n", strings.Repeat(g.prose(10), 8), i)
	}
	for i := range 10 {
		g.files[fmt.Sprintf("crds/%d.yaml", i)] = g.crd(fmt.Sprint("Rule", i), 420<<10, 8)
	}
	labelled := func(object string) string {
		return strings.Replace(object, "metadata:\n", "metadata:\n  labels: {{- include \"labels\" . | nindent 4 }}\n", 1)
	}
	for i := range 30 {
		// A dashboard repeats its panels. Were it all different, the release would not fit in Helm's Secret.
		g.files[fmt.Sprintf("templates/dashboard-%d.yaml", i)] = labelled(configMap(fmt.Sprint("dashboard-", i), strings.Repeat(g.prose(1<<10), 20)))
	}
	for i := range 70 {
		rule := fmt.Sprintf("apiVersion: bench.example.com/v1\nkind: Rule%d\nmetadata:\n  name: rule-%d\nspec:\n", i%2, i)
		expression := g.prose(200)
		for group := range 8 {
			rule += fmt.Sprintf("{{- if .Values.setting%d.enabled }}\n  group%[1]d: {field0: {{ tpl %q . | quote }}}\n{{- end }}\n", group, expression)
		}
		g.files[fmt.Sprintf("templates/rule-%d.yaml", i)] = labelled(rule)
	}
	service, _ := work.ReadFile("work/charts/service/templates/objects.yaml") // it is embedded
	for i := range 5 {
		g.files[fmt.Sprintf("templates/service-%d.yaml", i)] = strings.NewReplacer("ame: app", fmt.Sprint("ame: app-", i), "app: bench", fmt.Sprint("app: bench-", i)).Replace(string(service))
	}
}
