package acceptance

import (
	"encoding/base64"
	"path/filepath"
	"strings"
	"testing"
)

// withLargeRevision gives the taskserv 600 KiB of ConfigMaps beside its own.
func (p *project) withLargeRevision() {
	p.template("large", `{% for i in range(6) %}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: large-{{ i }}}
data: {text: "{% for n in range(10000) %}{{ i }}23456789 {% endfor %}"}
{% endfor %}`)
	p.plan(`init = [apply "large", apply "config"], update = init`)
}

func TestASmallChangeToALargeRevisionStoresOnlyTheChange(t *testing.T) {
	p := newProject(t)
	p.withLargeRevision()
	p.must("init app")
	before := len(p.stored())
	for _, setting := range []string{"two", "three", "four"} {
		p.must("update app --history-max 2 --set setting=" + setting)
	}
	if grown := len(p.stored()) - before; grown > 10<<10 {
		t.Errorf("three small changes stored %d bytes more", grown)
	}

	// The first revision is out of the history, and the others still rest on it.
	p.kubectl("delete configmap/large-3")
	p.must("rollback app")
	p.has("configmap/app", ".data.setting", "three")
	p.must("status app")
	if text := p.get("configmap/large-3", ".data.text"); !strings.HasPrefix(text, "323456789 323456789") {
		t.Errorf("the rollback put back %.30q", text)
	}
}

func TestALostBaseIsStoredAgain(t *testing.T) {
	p := newProject(t)
	p.withLargeRevision()
	p.must("init app")
	base := p.snapshots()[0]
	p.must("update app --set setting=two")
	p.kubectl("delete " + base)
	p.start("status app").exits(3).says("drift cannot be checked")
	p.must("update app --set setting=two")
	p.must("status app")
}

// The file is the state of an instance with a large revision and a change to it. It must never be regenerated.
func TestStateOfFormatTwoIsRead(t *testing.T) {
	p := newProject(t)
	sample, err := filepath.Abs("../../internal/state/testdata/format-2.json")
	p.check(err)
	p.kubectl("create namespace format-two")
	_, err = p.tryKubectl("create -n format-two -f " + sample)
	p.check(err)
	p.must("rollback app 2 -n format-two")
	for object, want := range map[string]string{"app": "two", "large-5": "523456789 "} {
		if got := p.kubectl("get -n format-two configmap/"+object, "-o", "jsonpath={.data.setting}{.data.text}"); !strings.HasPrefix(got, want) {
			t.Errorf("%s holds %.30q, want %q", object, got, want)
		}
	}
}

func TestABaseDoesNotKeepAnOldSecret(t *testing.T) {
	for kind, field := range map[string]string{"Secret": "stringData", "ConfigMap": "data"} {
		t.Run(kind, func(t *testing.T) {
			p := newProject(t)
			p.withLargeRevision()
			p.template("config", `{apiVersion: v1, kind: `+kind+`, metadata: {name: app}, `+field+`: {token: {{ taskserv.token | quote }} }}`)
			p.must("init app --set token=first-token-1")
			p.must("update app --set token=second-token-2 --history-max 1")
			stored := p.stored()
			if strings.Contains(stored, "first-token-1") || strings.Contains(stored, base64.StdEncoding.EncodeToString([]byte("first-token-1"))) {
				t.Error("the state still holds the first token")
			}
		})
	}
}
