package acceptance

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// kubectl acts as the cluster's administrator, in the project's namespace.
func (p *project) kubectl(command string, more ...string) string {
	p.t.Helper()
	out, err := p.tryKubectl(command, more...)
	p.check(err)
	return out
}

func (p *project) tryKubectl(command string, more ...string) (string, error) {
	args := []string{"--kubeconfig", p.cluster.Kubeconfig, "--cache-dir", p.path(".kube"), "-n", p.namespace}
	cmd := exec.Command("kubectl", append(append(args, strings.Fields(p.expand(command))...), more...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = p.dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w\n%s", command, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// byHand applies a manifest with kubectl, client-side.
func (p *project) byHand(manifest string) {
	p.t.Helper()
	p.write("by-hand.yaml", manifest)
	p.kubectl("apply --validate=false -f by-hand.yaml")
}

func (p *project) setStatus(object, status string) {
	p.t.Helper()
	p.kubectl("patch --subresource=status --type=merge "+object, "-p", `{"status":`+status+`}`)
}

// get returns a field, by its JSON path, of an object such as "configmap/app".
// It is empty if either is absent.
func (p *project) get(object, path string) string {
	p.t.Helper()
	return p.kubectl("get --ignore-not-found "+object, "-o", "jsonpath={"+path+"}")
}

func (p *project) secret(name, key string) string {
	p.t.Helper()
	value, err := base64.StdEncoding.DecodeString(p.get("secret/"+name, ".data."+strings.ReplaceAll(key, ".", `\.`)))
	p.check(err)
	return string(value)
}

// volumeOf waits for a claim to be bound.
func (p *project) volumeOf(claim string) string {
	p.t.Helper()
	p.eventually("pvc/"+claim, ".status.phase", "Bound")
	return "pv/" + p.get("pvc/"+claim, ".spec.volumeName")
}

func (p *project) has(object, path, want string) {
	p.t.Helper()
	if got := p.get(object, path); got != p.expand(want) {
		p.t.Fatalf("%s has %s = %q, want %q", object, path, got, p.expand(want))
	}
}

func (p *project) eventually(object, path, want string) {
	p.t.Helper()
	p.until(func() bool { return p.get(object, path) == want })
}

func (p *project) until(holds func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatal("what the test waits for did not happen")
		}
	}
}

// exists also fails for an object whose deletion a finalizer holds back.
func (p *project) exists(objects ...string) {
	p.t.Helper()
	for _, object := range objects {
		if metadata := p.get(object, ".metadata"); metadata == "" || strings.Contains(metadata, "deletionTimestamp") {
			p.t.Fatalf("%s does not exist", object)
		}
	}
}

func (p *project) absent(objects ...string) {
	p.t.Helper()
	for _, object := range objects {
		if p.get(object, ".metadata.name") != "" {
			p.t.Fatalf("%s exists", object)
		}
	}
}

// rollouts checks how many pod templates a Deployment has had.
func (p *project) rollouts(deployment, want string) {
	p.t.Helper()
	p.has("deployment/"+deployment, `.metadata.annotations.deployment\.kubernetes\.io/revision`, want)
}
