package acceptance

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/planrun/planrun/internal/kube"
	"github.com/planrun/planrun/internal/sandbox"
	"github.com/planrun/planrun/internal/sandbox/sandboxtest"
)

func TestValuesReachTheClusterAsTheyWereGiven(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config"]`)
	for _, text := range []string{"on", "no", "01234", "1e3", "1000000", "a: b", "x #y", "two\nlines\n", "%{1 + 1}", "{{ 1 }}"} {
		quoted, err := json.Marshal(text)
		p.check(err)
		p.write("values.json", `{"setting": `+string(quoted)+`}`)
		p.must("init app -f values.json")
		p.has("configmap/app", ".data", `{"setting":`+string(quoted)+`}`)
	}

	p.edit("config", " | quote", "")
	for _, text := range []string{"on", "01234", "1e3"} {
		p.readOnly(2, "init app --set-string setting="+text).says("config.yaml.j2:6", "quote")
	}

	p.edit("widget", "setting: {{ taskserv.setting | quote }}", "big: {{ taskserv.setting }}\n  million: {{ taskserv.port }}")
	p.edit("deployment", "volumes: []", "volumes: [{name: v, configMap: {name: app, defaultMode: 0644}}]")
	p.edit("deployment", `{% include "pod-template.j2" %}`, "    metadata: {labels: {app: app}}\n    spec:\n      containers: [{name: app, image: app}]")
	p.plan(`init = [apply "crd", apply "widget", apply "deployment"]`)
	p.must("init app --set setting=9007199254740993 --set port=1000000")
	p.has("widgets.$NS.example/first", ".spec", `{"big":9007199254740993,"million":1000000}`)
	p.has("deployment/app", ".spec.template.spec.volumes[0].configMap.defaultMode", "420")
}

func TestDroppingAValueThatTheLastRunSetWarns(t *testing.T) {
	p := newProject(t)
	p.must("init app --set setting=two --set replicas=2")
	p.must("update app --set replicas=3").says("the last run set setting, and this one does not")
	p.must("update app --set replicas=3").omits("warning")
	p.must("restart app --prune").says("the last run set replicas")
}

func TestLargeManifestsAreSplitAndNoUpdateNeedsThem(t *testing.T) {
	p := newProject(t)
	p.program = releaseBuild
	var bulk strings.Builder
	for i := range 10 {
		fmt.Fprintf(&bulk, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: bulk-%d}\ndata:\n  noise: x", i)
		for range 512 << 10 / len(rand.Text()) {
			bulk.WriteString(rand.Text())
		}
		bulk.WriteString("\n")
	}
	p.write("taskservs/app/templates/bulk.yaml", bulk.String())
	p.plan(`init = [apply "bulk", apply "config"], update = init`)
	p.must("init app")
	p.must("update app --set setting=two")
	p.must("rollback app")
	p.has("configmap/app", ".data.setting", "one")

	p.kubectl("delete secrets --field-selector=metadata.name!=planrun.app.state")
	p.must("update app --set setting=three")
	p.readOnly(1, "rollback app 2").says("revision 2")
}

func TestTheStateOfFiveThousandObjectsFitsInASecret(t *testing.T) {
	p := projectOn(t, sandboxtest.New(t, sandbox.Options{}))
	p.program = releaseBuild
	p.template("many", `{% for i in range(5000) %}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a-config-map-with-quite-a-long-name-{{ (i ~ "") | hash }}}}
{% endfor %}`)
	p.plan(`init = [apply "many"]`)
	p.must("init app").says("5000 created")
	if size := len(p.secret("planrun.app.state", "payload")); size > 512<<10 {
		t.Errorf("the state takes %d bytes, more than half of the limit", size)
	}
	p.must("init app").says("nothing changed")
}

func TestTheInventoryOutlivesAnAPIVersion(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "crd", apply "widget"], update = init`)
	p.must("init app")
	p.edit("crd", "    - name: v1\n      served: true\n      storage: true", `    - {name: v1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
    - name: v2
      served: true
      storage: true`)
	p.edit("widget", "/v1", "/v2")
	p.edit("widget", "name: first", "name: second")
	p.must("update app").says("Widget/$NS/first is a leftover")
	p.must("update app --prune").says("Widget/$NS/first deleted")
	p.has("widgets.v2.$NS.example", ".items[*].metadata.name", "second")
}

func TestStateOfFormatOneCanBeRolledBackTo(t *testing.T) {
	p := newProject(t)
	p.namespace = "format-1"
	stored, err := filepath.Abs("../../internal/state/testdata/format-1.json")
	p.check(err)
	p.kubectl("create namespace $NS")
	p.kubectl("create -f", stored)

	p.must("history app").says("rollback to 1", "step 9 (smoke)")
	p.must("ls").says("app", "failed")
	p.must("history app 1 2").says("+  setting: two")
	p.must("rollback app 2").says("revision 6")
	p.has("configmap/app", ".data.setting", "two")
}

func TestStateOfANewerFormatIsRefused(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.kubectl("patch secret/planrun.app.state", "-p", `{"stringData": {"version": "3"}}`)
	for _, command := range []string{"update", "delete", "status", "history", "rollback"} {
		p.readOnly(1, command+" app").says("has format version 3", "upgrade planrun")
	}
}

func TestLostOrDamagedStateIsRebuilt(t *testing.T) {
	p := newProject(t)
	p.must("init" + wireguard)
	key := p.secret("wireguard-keypair", "privatekey")
	p.kubectl("patch secret/planrun.wireguard.state", "-p", `{"stringData": {"payload": "rot"}}`)
	p.readOnly(1, "update"+wireguard).says("is damaged", "delete it and run init")

	p.kubectl("delete secret/planrun.wireguard.state")
	p.must("init" + wireguard)
	p.must("status wireguard")
	p.rollouts("wireguard", "1")
	if p.secret("wireguard-keypair", "privatekey") != key {
		t.Error("the key changed")
	}
}

func TestOnlyTheLatestRevisionsAreKept(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config"]`)
	for i := 1; i <= 12; i++ {
		p.must("init app --set-string setting=" + strconv.Itoa(i))
	}
	if secrets := p.list(kube.Secrets); len(secrets) != 11 {
		t.Errorf("there are %d Secrets, want the state and 10 revisions", len(secrets))
	}
	p.readOnly(1, "rollback app 2").says("those are 3, 4, 5, 6, 7, 8, 9, 10, 11, 12")
	p.must("rollback app 3")
	p.has("configmap/app", ".data.setting", "3")
}

func TestWhatOnlyABackupMadeIsForgottenOnceItHasGone(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "config"], backup = [apply "claim"]`)
	p.must("init app")
	p.must("run backup app")
	p.must("init app --prune").omits("leftover")
	p.kubectl("delete pvc/data")
	p.must("init app")
	p.readOnly(0, "status app")
}
