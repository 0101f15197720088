package acceptance

import (
	"strings"
	"testing"
)

func TestAHelmReleaseIsTakenOverUndisturbed(t *testing.T) {
	p := newProject(t).withVault()
	p.write("vault/templates/hooks.yaml", job("install", hook("post-install", 0, ""), "")+job("migrate", hook("pre-install,pre-upgrade", 1, ""), "")+
		configMap("script", hook("pre-install,pre-upgrade", 0, ""), "setting: {{ .Values.setting }}"))
	p.write("vault/templates/stage.yaml", configMap("stage", "", "first: {{ .Release.IsInstall | quote }}"))
	p.helm("install vault ./vault --create-namespace")
	p.helm("upgrade vault ./vault --set setting=helm")
	before, jobs := p.vaultSecrets(), p.get("jobs", ".items[*].metadata.uid")
	p.rollouts("vault", "2")

	p.release("vault", `values.setting = "helm"`)
	p.readOnly(1, "up").says("--adopt")
	p.readOnly(1, "helm forget @vault").says("--adopt")
	p.must("up --adopt")
	p.keeps(before)
	p.has("jobs", ".items[*].metadata.uid", jobs)
	p.has("configmap/stage", ".data.first", "false")
	p.readOnly(0, "up").says("up to date")

	p.readOnly(3, "helm forget @vault --dry-run").says("sh.helm.release.v1.vault.v2")
	p.must("helm forget @vault").says("sh.helm.release.v1.vault.v1", "sh.helm.release.v1.vault.v2")
	if listed := p.helm("list --short"); listed != "" {
		t.Errorf("Helm still lists %q", listed)
	}
	p.readOnly(0, "helm forget @vault")
	p.readOnly(0, "up").says("up to date")

	// The hooks that Helm left are in the way of this upgrade's.
	installed, migrated := p.get("job/install", ".metadata.uid"), p.get("job/migrate", ".metadata.uid")
	p.release("vault", `values.setting = "planrun"`)
	p.must("up")
	p.has("configmap/vault", ".data.setting", "planrun")
	p.has("configmap/script", ".data.setting", "planrun")
	p.has("job/install", ".metadata.uid", installed)
	if p.get("job/migrate", ".metadata.uid") == migrated {
		t.Error("the upgrade's hook did not run")
	}
	p.keeps(before)
	p.rollouts("vault", "2")
}

func TestHelmValuesPrintsAServiceThatRendersAsTheRelease(t *testing.T) {
	p := newProject(t)
	p.chart("all.yaml", configMap("shop", "", "values: {{ omit .Values `login` `db` | toJson | quote }}")+`---
apiVersion: v1
kind: Secret
metadata: {name: shop}
stringData: {login: "user:{{ .Values.login }}"}`)
	p.write("given.yaml", `
text: "%{1 + 1} \"quoted\" \\ \n second line é"
if: {"a.b": [1, 2.5, -3, true, {}], "%{key}": [], empty: ""}
large: 12345678901
existingSecret: shop-login
login: correct-horse-battery
db: {password: hunter2}`)
	p.helm("install shop ./shop --create-namespace -f given.yaml")
	want := p.get("configmap/shop", ".data.values")

	printed := p.readOnly(0, "helm values shop").says(`name = "shop"`, `version = "1.0.0"`, "shop-login", "db.password").omits("hunter2", "correct-horse").stdout.String()
	p.fails("helm values shopp").says(`"shop"`)
	p.services(printed)
	p.start("render @shop").exits(2).says("fill in")

	lines := strings.Split(printed, "\n")
	for i, line := range lines {
		if field, _, isBlank := strings.Cut(line, "std.fail_with"); isBlank {
			lines[i] = field + `"correct-horse-battery",`
		}
		if strings.Contains(line, "chart = ") {
			lines[i] = `chart.path = "./shop",`
		}
	}
	p.services(strings.Join(lines, "\n"))
	p.must("up --adopt")
	p.has("configmap/shop", ".data.values", want)
}

func TestAnUpgradeAfterATakeoverDropsHelmsFieldsAndReplacesAnAuthorityWithNoKey(t *testing.T) {
	p := newProject(t).withVault()
	p.write("vault/templates/hashed.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: hashed}, stringData: {
  login: {{ htpasswd "admin" "given" | quote }}, digest: {{ randAlpha 20 | sha256sum | quote }} } }`)
	p.replace("vault/templates/config.yaml", "  setting:", "  dropped: soon\n  setting:")
	p.helm("install vault ./vault --create-namespace --server-side=false")
	before, hashed := p.vaultSecrets(), p.get("secret/hashed", ".data")
	p.must("up --adopt")
	p.keeps(before)
	p.rollouts("vault", "1")

	p.replace("vault/templates/config.yaml", "dropped: soon", "")
	p.replace("vault/templates/tls.yaml", "vault.example", "renamed.example")
	p.must("up")
	p.has("configmap/vault", ".data.dropped", "")
	p.has("secret/hashed", ".data", hashed)
	p.verifies(p.secret("tls", "ca.crt"), "renamed.example")
	if p.secret("drawn", "password") != before[0] {
		t.Error("the password has changed")
	}
	p.readOnly(0, "up").says("up to date")
}
