package acceptance

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAChartThatDrawsByChanceRendersTheSameTwice(t *testing.T) {
	p := newProject(t).withVault()
	p.must("up")
	before := p.vaultSecrets()
	p.readOnly(0, "up").says("up to date")
	p.must("status")
	p.must("update @vault")
	p.rollouts("vault", "1")
	p.keeps(before)

	// What anyone can work out offline is not what was installed.
	p.must("render @vault").says("stand-ins").omits(base64.StdEncoding.EncodeToString([]byte(before[0])))
}

func TestAnUpgradeOrARollbackChangesNoPassword(t *testing.T) {
	p := newProject(t).withVault()
	p.must("up")
	before := p.vaultSecrets()

	p.release("vault", `values.setting = "two"`)
	p.must("up")
	p.has("configmap/vault", ".data.setting", "two")
	p.keeps(before)

	// The next version moves one line that draws, edits another, and renames a file.
	p.write("vault/templates/drawn.yaml", `
{{- $unrelated := randAlphaNum 24 }}
apiVersion: v1
kind: Secret
metadata: {name: drawn}
data:
  id: {{ uuidv4 | b64enc }}
  added: {{ $unrelated | b64enc }}
  password: {{ default (randAlphaNum 32) .Values.password | b64enc | quote }}
stringData:
  url: "db://app:{{ randAlpha 20 }}@db/app"`)
	p.write("vault/templates/certificates.yaml", p.read("vault/templates/tls.yaml"))
	p.write("vault/templates/tls.yaml", "")
	p.must("up")
	p.keeps(before)
	if added := p.secret("drawn", "added"); len(added) != 24 || added == before[0] {
		t.Errorf("the new password is %q, and the old one %q", added, before[0])
	}
	p.readOnly(0, "up").says("up to date")

	p.must("rollback @vault 1")
	p.has("configmap/vault", ".data.setting", "one")
	p.keeps(before)
	p.must("up")
	p.has("configmap/vault", ".data.setting", "two")
	p.keeps(before)
}

func TestAKilledInstallOfAChartResumesWithTheSamePasswords(t *testing.T) {
	p := newProject(t).withVault()
	p.killBefore(1, "planrun", "/deployments/vault", "up")
	before := p.vaultSecrets()
	p.absent("deployment/vault")
	p.must("up")
	p.keeps(before)
	p.readOnly(0, "up").says("up to date")
	p.rollouts("vault", "1")
}

func TestGeneratedValuesAreNeverPrinted(t *testing.T) {
	p := newProject(t).withVault()
	p.write("vault/templates/shown.yaml", `{{- $token := randAlphaNum 30 }}`+"\n"+configMap("shown", "", `token: "{{ .Values.setting }}-{{ $token }}"`))
	p.write("vault/templates/NOTES.txt", `Log in with {{ (include (print .Template.BasePath "/drawn.yaml") . | fromYaml).data.password | b64dec }} today.`)
	runs := []*run{p.must("up").says("Log in with (secret) today.")}
	secrets := slices.Concat(p.vaultSecrets()[:5], []string{strings.TrimPrefix(p.get("configmap/shown", ".data.token"), "one-")})

	p.kubectl("patch configmap/shown --type=merge", "-p", `{"data": {"token": "edited"}}`)
	p.kubectl("patch secret/drawn --type=merge", "-p", `{"stringData": {"password": "edited"}}`)
	runs = append(runs, p.start("status").exits(3).says("shown"), p.start("status -o json").exits(3), p.fails("up"))
	p.release("vault", `values.setting = "two"`)
	runs = append(runs,
		p.start("up --dry-run --force-conflicts").exits(3).says("two-(secret)"), p.start("diff update @vault --force-conflicts -o json").exits(3),
		p.must("plan update @vault"), p.must("up --force-conflicts -o json"), p.must("history @vault"), p.start("rollback @vault --dry-run").exits(3))
	for _, r := range runs {
		for _, secret := range secrets {
			if lines := strings.Split(secret, "\n"); len(lines) > 1 {
				secret = lines[1]
			}
			r.omits(secret, base64.StdEncoding.EncodeToString([]byte(secret)))
		}
	}
}

func TestDownKeepsWhatHoldsDataAndUpFindsItAgain(t *testing.T) {
	p := newProject(t).withVault()
	p.write("vault/crds/widgets.yaml", widgets)
	p.write("vault/templates/precious.yaml", configMap("precious", "helm.sh/resource-policy: keep", ""))
	p.must("up")
	before := p.vaultSecrets()

	p.replace("vault/crds/widgets.yaml", "first", "second")
	p.must("up")
	p.has("crd/widgets.$NS.example", ".spec.versions[0].schema.openAPIV3Schema.description", "second")

	p.must("down")
	p.exists("crd/widgets.$NS.example", "pvc/data", "configmap/precious", "secret/kept", "secret/planrun.vault.generated")
	p.absent("deployment/vault", "configmap/vault")
	p.kubectl("delete secret/drawn secret/tls") // they were kept, and need not have been
	p.must("up")
	p.keeps(before)

	// The claim needs the old passwords, although nothing protects it.
	p.must("down")
	p.kubectl("delete secret/planrun.vault.generated")
	p.readOnly(1, "up").says("planrun.vault.generated is gone")
}

func TestTheGeneratedSecretIsGuardedWhileDataNeedsIt(t *testing.T) {
	p := newProject(t).withVault()
	p.plan(`
		init = [{ action = 'apply, source = "vault" }, protect "data"],
		update = init,
		wipe = [remove "generated"],
	}, sources.vault.chart.path = "../../vault", unused = {`)
	p.template("generated", "{apiVersion: v1, kind: Secret, metadata: {name: planrun.app.generated}}")
	p.services(`a = app {}`)
	p.must("up")
	before := p.vaultSecrets()
	p.fails("run wipe @a").says("planrun.app.generated", "data")
	p.must("up --prune")
	p.exists("secret/planrun.app.generated")

	backup := p.get("secret/planrun.app.generated", ".data")
	p.kubectl("delete secret/planrun.app.generated secret/drawn")
	p.fails("up").says("planrun.app.generated is gone")
	p.absent("secret/drawn")
	p.byHand(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "planrun.app.generated"}, "data": ` + backup + `}`)
	p.must("up")
	p.keeps(before)
}

func TestAGeneratedCertificateIsRenewedBeforeItEnds(t *testing.T) {
	p := newProject(t).withVault()
	p.must("up")
	password, authority := p.secret("drawn", "password"), p.secret("tls", "ca.crt")

	// Age the certificate where it is kept, as the clock cannot be moved.
	block, _ := pem.Decode([]byte(p.secret("tls", "tls.crt")))
	aged, err := x509.ParseCertificate(block.Bytes)
	p.check(err)
	public, private, err := ed25519.GenerateKey(rand.Reader)
	p.check(err)
	aged.NotBefore, aged.NotAfter = time.Now().AddDate(0, 0, -300), time.Now().AddDate(0, 0, 65)
	aged.PublicKey, aged.SignatureAlgorithm = public, x509.PureEd25519
	block.Bytes, err = x509.CreateCertificate(rand.Reader, aged, aged, public, private)
	p.check(err)
	var kept map[string][]byte
	p.check(json.Unmarshal([]byte(p.get("secret/planrun.vault.generated", ".data")), &kept))
	old := p.secret("tls", "tls.crt")
	for key, value := range kept {
		if string(value) == old {
			patch, _ := json.Marshal(map[string]any{"data": map[string][]byte{key: pem.EncodeToMemory(block)}})
			p.kubectl("patch secret/planrun.vault.generated --type=merge", "-p", string(patch))
		}
	}

	p.must("up")
	p.verifies(authority, "vault.example")
	if p.secret("tls", "tls.crt") == old || p.secret("drawn", "password") != password {
		t.Error("the certificate, and nothing else, should be new")
	}
	p.readOnly(0, "up").says("up to date")
}

// verifies checks that vault's certificate fits its key, and that an authority vouches for it as a host's for long to come.
func (p *project) verifies(authority, host string) {
	p.t.Helper()
	pair, err := tls.X509KeyPair([]byte(p.secret("tls", "tls.crt")), []byte(p.secret("tls", "tls.key")))
	p.check(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(authority))
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: time.Now().AddDate(0, 0, 300)})
	p.check(err)
}

func TestTheRevisionMovesOnlyWithTheChartOrItsValues(t *testing.T) {
	p := newProject(t)
	p.chart("all.yaml", configMap("shop", "", "stage: '{{ .Release.Revision }} {{ .Release.IsInstall }}', setting: '{{ .Values.setting }}'")+
		job("seed-{{ .Release.Revision }}", "", ""))
	for revision, stage := range []string{"1 true", "2 false", "3 false"} {
		p.release("shop", fmt.Sprint("values.setting = ", revision))
		p.must("up --prune")
		p.has("configmap/shop", ".data.stage", stage)
		p.has("jobs", ".items[*].metadata.name", fmt.Sprint("seed-", revision+1))
		p.readOnly(0, "up --prune").says("up to date")
	}
	p.must("down")
	p.has("jobs", ".items[*].metadata.name", "")

	p.must("up")
	p.has("configmap/shop", ".data.stage", "1 true")
	p.readOnly(0, "up").says("up to date")
	p.must("down")
	p.has("jobs", ".items[*].metadata.name", "")
}

func TestWhatOnlyAnInstallRendersIsALeftoverAfterAnUpgrade(t *testing.T) {
	p := newProject(t)
	p.chart("all.yaml", configMap("shop", "", "setting: '{{ .Values.setting }}'")+"{{ if .Release.IsInstall }}\n"+configMap("first", "", "")+
		"{{ else if .Values.refuse }}{{ fail `no upgrade` }}{{ end }}")
	p.release("shop", "")
	p.must("up")
	p.readOnly(0, "up --prune").says("up to date")
	p.release("shop", "values.setting = 2")
	p.must("up --prune")
	p.absent("configmap/first")
	p.readOnly(0, "up").says("up to date")

	p.release("shop", "values.refuse = true")
	p.readOnly(1, "up").says("no upgrade")
	p.must("down")
	p.absent("configmap/shop")
	p.must("up")
	p.exists("configmap/first")
}

func TestAnotherVersionOfADeletedChartFindsThePasswordOfItsData(t *testing.T) {
	p := newProject(t)
	p.chart(
		"claim.yaml", `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`,
		"secret.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: {{ randAlphaNum 16 | quote }} }}`,
	)
	p.release("shop", "")
	p.must("up")
	before := p.secret("login", "password")
	p.must("down")
	p.replace("shop/templates/secret.yaml", "| quote", "| squote")
	p.must("up")
	if after := p.secret("login", "password"); after != before || len(after) != 16 {
		t.Errorf("the password %q has become %q", before, after)
	}
}
