// Command k3s stands in for the real one, which the lab cannot have. It keeps
// what k3s documents: its configuration files, tokens, certificate names,
// kubeconfig, manifests folder, flannel's device and way of telling systemd that it is up.
//
// Behind it the test runs a real API server, and plays etcd's membership.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"sigs.k8s.io/yaml"
)

// The test sets these when it builds a release.
var version, backend, kubectl string

const (
	etc  = "/etc/rancher/k3s"
	data = "/var/lib/rancher/k3s"
)

type config struct {
	Name        string   `json:"node-name"`
	IP          string   `json:"node-ip"`
	KubeletArgs []string `json:"kubelet-arg"`
	Names       []string `json:"tls-san"`
	ClusterInit bool     `json:"cluster-init"`
	Server      string   `json:"server"`
	TokenFile   string   `json:"token-file"`
	Snapshotter string   `json:"snapshotter"`
	Interface   string   `json:"flannel-iface"`
}

func main() {
	log.SetFlags(0)
	switch role := os.Args[1]; role {
	case "--version":
		fmt.Printf("k3s version %s (stand-in)\n", version)
	case "kubectl":
		check(syscall.Exec(kubectl, os.Args[1:], []string{"KUBECONFIG=" + etc + "/k3s.yaml", "HOME=/tmp"}))
	case "etcd-snapshot":
		saveSnapshot(os.Args[3:])
	default:
		if slices.Contains(os.Args, "--cluster-reset") {
			resetCluster(os.Args[2:])
			return
		}
		c := readConfig()
		secrets := c.bootstrap(role)
		if _, err := os.Stat("/run/no-node"); err == nil {
			log.Fatal("it has joined etcd, and goes no further")
		}
		issueKubeletCertificate()
		if role == "server" {
			c.serve(secrets)
		}
		c.register(role)
		go c.runFlannel()
		notify := must(net.Dial("unixgram", os.Getenv("NOTIFY_SOCKET")))
		must(notify.Write([]byte("READY=1")))
		deployManifests()
	}
}

// readConfig lets later files win, and a key that ends in + add to a list.
func readConfig() (c config) {
	merged := map[string]any{}
	for _, file := range append([]string{etc + "/config.yaml"}, must(filepath.Glob(etc+"/config.yaml.d/*.yaml"))...) {
		var fields map[string]any
		check(yaml.Unmarshal(must(os.ReadFile(file)), &fields))
		for key, value := range fields {
			key, adds := strings.CutSuffix(key, "+")
			if before, ok := merged[key].([]any); ok && adds {
				value = append(before, value.([]any)...)
			}
			merged[key] = value
		}
	}
	check(yaml.Unmarshal(must(json.Marshal(merged)), &c))
	if !slices.Contains([]string{"", "overlayfs", "native"}, c.Snapshotter) {
		log.Fatalf("snapshotter %q cannot be enabled", c.Snapshotter)
	}
	return c
}

// bootstrap founds or joins, unless a server has already. An agent shows its token at each start. A join is retried for ever.
func (c config) bootstrap(role string) (s secrets) {
	stored := data + "/" + role + "/db/bootstrap.json"
	if content, err := os.ReadFile(stored); err == nil {
		check(json.Unmarshal(content, &s))
		return s
	}
	if c.ClusterInit {
		s = newSecrets()
		call("POST", "/etcd/found", nil)
	} else {
		token := strings.TrimSpace(string(must(os.ReadFile(c.TokenFile))))
		for !join(c.Server+"/join/"+role, token, &s) {
			time.Sleep(time.Second)
		}
	}
	if role == "server" {
		call("POST", "/etcd/add/"+c.Name+"/"+c.IP, nil)
		write(stored, must(json.Marshal(s)))
		check(os.MkdirAll(data+"/server/db/etcd", 0o700))
	}
	write("/etc/rancher/node/password", []byte(c.Name))
	return s
}

func (c config) register(role string) {
	id := "k3s://" + c.Name
	for _, arg := range c.KubeletArgs {
		if given, ok := strings.CutPrefix(arg, "provider-id="); ok {
			id = given
		}
	}
	type record = map[string]any
	annotations := record{"k3s.io/node-args": strings.Join(os.Args[1:], " ")}
	if role == "server" {
		annotations["etcd.k3s.cattle.io/node-name"] = c.Name + "-0123abcd"
	}
	annotations[publicIP] = c.flannelAddress()
	path, query := "/api/v1/nodes/"+c.Name, "?fieldManager=k3s&force=true"
	call("PATCH", path+query, record{
		"apiVersion": "v1", "kind": "Node", "metadata": record{"name": c.Name, "annotations": annotations}, "spec": record{"providerID": id},
	})
	call("PATCH", path+"/status"+query, record{"apiVersion": "v1", "kind": "Node", "status": record{
		"nodeInfo":   record{"kubeletVersion": version},
		"addresses":  []record{{"type": "InternalIP", "address": c.IP}},
		"conditions": []record{{"type": "Ready", "status": "True"}},
	}})
}

func call(method, path string, body any) {
	request := must(http.NewRequest(method, backend+path, bytes.NewReader(must(json.Marshal(body)))))
	request.Header.Set("Content-Type", "application/apply-patch+yaml")
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		log.Fatalf("%s: %s", path, cmp.Or(string(must(io.ReadAll(response.Body))), response.Status))
	}
}

// get reports whether the object is there.
func get(path string, object any) bool {
	response, err := http.Get(backend + path)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(object) == nil
}

func write(path string, content []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, content, 0o600))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
