package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// deployManifests applies each file at the start. After that it applies one that is touched,
// unless its Addon has its checksum already. It deletes nothing.
func deployManifests() {
	seen := map[string]time.Time{}
	for starting := true; ; starting = false {
		for _, file := range must(filepath.Glob(data + "/server/manifests/*.yaml")) {
			if info, err := os.Stat(file); err == nil && !info.ModTime().Equal(seen[file]) {
				seen[file] = info.ModTime()
				deploy(file, starting)
			}
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func deploy(file string, force bool) {
	content, _ := os.ReadFile(file)
	name, checksum := strings.TrimSuffix(filepath.Base(file), ".yaml"), fmt.Sprintf("%x", sha256.Sum256(content))
	path := "/apis/k3s.cattle.io/v1/namespaces/kube-system/addons/" + name
	var addon struct{ Spec struct{ Checksum string } }
	if get(path, &addon) && addon.Spec.Checksum == checksum && !force {
		return
	}
	out, _ := exec.Command(os.Args[0], "kubectl", "apply", "--filename", file).CombinedOutput()
	log.Printf("%s", out)
	call("PATCH", path+"?fieldManager=k3s", map[string]any{
		"apiVersion": "k3s.cattle.io/v1", "kind": "Addon", "metadata": map[string]string{"name": name}, "spec": map[string]string{"checksum": checksum},
	})
}
