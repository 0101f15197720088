package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A tool prepares its files, and returns the commands that do a job, in turn.
type tool func(job) ([]command, error)

type command struct {
	args []string
	// prints, if set, is text that its output must hold.
	prints string
}

func line(args ...string) command { return command{args: args} }

func planrun(j job) ([]command, error) {
	if j.kind != "" {
		var services strings.Builder
		for _, namespace := range j.namespaces() {
			values := map[string]string{"chart": fmt.Sprintf("{ version = %d }", j.version), "manifests": "{}"}[j.kind]
			if j.path != "" {
				values = fmt.Sprintf("import %q as 'Yaml", j.values)
			}
			fmt.Fprintf(&services, "  %s = { %s.path = %q, name = %q, values = %s },\n", namespace, j.kind, j.source(), j.chart, values)
		}
		return []command{line("planrun", "up")}, j.write("planrun.ncl", "{ services = {\n"+services.String()+"} }\n")
	}
	if j.instances > 1 {
		var services strings.Builder
		for _, namespace := range j.namespaces() {
			fmt.Fprintf(&services, "  %s = { taskserv = %q, values = { namespace = %[1]q, version = %[3]d } },\n", namespace, j.chart, j.version)
		}
		return []command{line("planrun", "up")}, j.write("planrun.ncl", "{ services = {\n"+services.String()+"} }\n")
	}
	args := []string{"planrun", "update", j.chart, "-n", j.namespaces()[0], "--set", "version=" + strconv.Itoa(j.version)}
	if j.install {
		args[1] = "init"
	}
	if j.count > 0 {
		args = append(args, "--set", "count="+strconv.Itoa(j.count))
	}
	return []command{line(args...)}, nil
}

func helm(j job) (commands []command, err error) {
	for _, namespace := range j.namespaces() {
		args := []string{"helm", "upgrade", j.chart, j.source(), "-n", namespace, "--set", fmt.Sprintf("version=%d,count=%d", j.version, j.count)}
		if j.path != "" {
			args = append(args[:6], "--values", j.values)
		}
		if j.install {
			args[1] = "install"
			args = append(args, "--create-namespace")
		}
		if j.runsPods() {
			args = append(args, "--wait")
		}
		commands = append(commands, line(args...))
	}
	return commands, nil
}

// status is planrun, but only looks where there is nothing to change.
func status(j job) ([]command, error) {
	commands, err := planrun(j)
	if !j.install && j.version == 1 {
		commands = []command{line("planrun", "status", "@"+j.namespaces()[0])}
	}
	return commands, err
}

// update is planrun, but runs the operation even where up would skip it.
func update(j job) ([]command, error) {
	commands, err := planrun(j)
	if !j.install {
		commands = []command{line("planrun", "update", "@"+j.namespaces()[0])}
	}
	return commands, err
}

// helmfile syncs as many releases at once as planrun does services.
func helmfile(j job) ([]command, error) {
	releases := "helmDefaults: {wait: true, createNamespace: true}\nreleases:\n"
	for _, namespace := range j.namespaces() {
		releases += fmt.Sprintf("  - {name: %s, namespace: %s, chart: %q, values: [{version: %d}]}\n", j.chart, namespace, j.source(), j.version)
	}
	return []command{line("helmfile", "sync", "--concurrency", "16", "--skip-deps")}, j.write("helmfile.yaml", releases)
}

// kubectl is given all the manifests in one file, rendered beforehand.
func kubectl(j job) ([]command, error) {
	var all, deployments strings.Builder
	for _, namespace := range j.namespaces() {
		manifests, err := j.render(namespace)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&all, "\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n%s", namespace, manifests)
		fmt.Fprintf(&deployments, "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: app, namespace: %s}}\n", namespace)
	}
	commands := []command{line("kubectl", "apply", "--server-side", "-f", "all.yaml")}
	if j.runsPods() {
		commands = append(commands, line("kubectl", "rollout", "status", "-f", "deployments.yaml"))
	}
	if err := j.write("deployments.yaml", deployments.String()); err != nil {
		return nil, err
	}
	return commands, j.write("all.yaml", all.String())
}

func plan(job) ([]command, error) {
	return []command{{args: []string{"planrun", "plan", "init", "wireguard"}, prints: "kind: Deployment"}}, nil
}

func export(job) ([]command, error) {
	return []command{{
		args:   []string{"nickel", "export", "--import-path=bare", "bare/wireguard/taskserv.ncl", "bare/wireguard/manifest_plan.ncl"},
		prints: `"bootstrap-keypair"`,
	}}, nil
}

func (j job) write(name, content string) error {
	return os.WriteFile(filepath.Join(j.dir, name), []byte(content), 0o600)
}
