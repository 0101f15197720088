package acceptance

import (
	"encoding/base64"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/planrun/planrun/test/proxy"
)

func TestGeneratedCredentialsNeverChange(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [credentials], update = init`)
	p.must("init app")
	password := p.secret("app-credentials", "password")
	if !regexp.MustCompile(`^[A-Za-z0-9]{32}$`).MatchString(password) {
		t.Fatalf("the password is %q, not 32 letters and digits", password)
	}

	p.readOnly(0, "diff update app")
	p.must("init app").says("nothing changed")
	p.must("update app --set credentials.password.length=64 --set credentials.salt.length=12").says("updated (salt)")
	p.must("update app")
	if p.secret("app-credentials", "password") != password || len(p.secret("app-credentials", "salt")) != 12 {
		t.Errorf("the Secret holds %v", p.keys())
	}
}

func TestOnlyNotFoundMeansThatASecretIsAbsent(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusInternalServerError} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			p := newProject(t)
			p.plan(`init = [credentials & { timeout = 5 }, { action = 'bootstrap-keypair, timeout = 5 }]`)
			p.must("init app")
			between := p.intercept(func(request proxy.Request) proxy.Verdict {
				if request.Method == http.MethodGet && strings.Contains(request.Path, "/secrets/app-") {
					return proxy.Answer(status, 0)
				}
				return proxy.Pass()
			})
			p.fails("init app").says("step 1 (create-credentials)", "app-keypair", "nothing was changed")
			if writes := between.Writes(); len(writes) > 0 {
				t.Errorf("the run sent %v", writes)
			}
		})
	}
}

func TestDataWithoutItsSecretStopsTheRun(t *testing.T) {
	p := newProject(t)
	p.must("init" + wireguard)
	volume := p.volumeOf("wireguard-data")
	p.must("delete" + wireguard)
	p.kubectl("delete secret/wireguard-credentials")
	p.readOnly(1, "init"+wireguard).says("wireguard-credentials is gone", "wireguard-data holds data that was written with it", "planrun unprotect")

	// The retained volume remembers when the claim and planrun's own state are gone too.
	p.kubectl("delete pvc/wireguard-data secret/planrun.wireguard.state")
	p.readOnly(1, "init"+wireguard).says(strings.TrimPrefix(volume, "pv/") + " holds data")

	p.must("unprotect wireguard")
	p.must("init" + wireguard).says("wireguard-credentials created")
}

func TestAClaimThatWasFoundInPlaceKeepsItsSecretToo(t *testing.T) {
	p := newProject(t)
	p.kubectl("create namespace $NS")
	p.byHand(p.must("render app claim").stdout.String())
	p.template("secret", `{apiVersion: v1, kind: Secret, metadata: {name: app-credentials}}`)
	p.plan(`init = [credentials, keep "claim"], delete = [remove "secret", remove "claim"]`)
	p.must("init app").says("PersistentVolumeClaim/$NS/data is there already, and Secret/$NS/app-credentials is not")
	p.has("pvc/data", ".metadata.annotations.planrun/secrets", "")
	p.readOnly(1, "delete app").says("the data in PersistentVolumeClaim/$NS/data was written with Secret/app-credentials")

	p.kubectl("delete secret/app-credentials")
	p.readOnly(1, "init app").says("app-credentials is gone")
	p.must("unprotect app")
	p.must("init app").says("app-credentials created")
}

func TestTheSecretsOfEarlierRunsStayMasked(t *testing.T) {
	p := newProject(t)
	p.action("fail", "false")
	p.template("pod", `{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {containers: [
  {name: app, image: app, env: [{name: TOKEN, value: {{ taskserv.token }}}]}]}}`)
	p.plan(`init = [apply "pod", { action = 'fail }]`)
	p.fails("init app --set token=marker-first").says("step 2")
	p.fails("init app --set token=marker-second").says("pod updates may not change", "(secret)").omits("marker-")
}

func TestSecretsStayOutOfOutputAndOfOtherObjects(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [apply "token", credentials, apply "config"], update = init, delete = [remove "token"]`)
	p.env = []string{"GIVEN=marker-from-env"}
	p.kubectl("create namespace $NS")
	p.byHand(`{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: marker-by-hand, other: marker-other}}`)
	const first, second = " --set token=marker-first --set credentials.given.from_env=GIVEN", " --set token=marker-second"

	runs := []*run{
		p.start("diff init app --adopt" + first).exits(3).says("Secret/$NS/token would be updated"),
		p.start("diff init app --adopt -o json" + first).exits(3),
		p.must("init app --adopt" + first),
		p.start("diff update app"+second).exits(3).says("-  token:", "+  token:"),
		p.must("update app -o json" + second),
		p.must("plan update app" + second),
	}
	p.kubectl("patch secret/token", "-p", `{"stringData": {"token": "marker-edited"}}`)
	runs = append(runs, p.start("status app").exits(3).says("kubectl-patch"), p.start("status app -o json").exits(3))
	runs = append(runs, p.must("rollback app --force-conflicts"))
	p.edit("config", "name: {{ taskserv.name }}", "name: app\n  labels: {leak: {{ (taskserv.token ~ '!') | quote }}}")
	runs = append(runs, p.fails("update app"+second).says("Invalid value"), p.must("history app"))

	elsewhere := p.kubectl("get configmaps,events,leases,namespace -o yaml --show-managed-fields --field-selector=metadata.name!=x") +
		p.get("secrets", ".items[*].metadata")
	for _, marker := range []string{"marker-by-hand", "marker-other", "marker-first", "marker-second", "marker-edited", "marker-from-env", p.secret("app-credentials", "password")} {
		encoded := strings.TrimRight(base64.StdEncoding.EncodeToString([]byte(marker)), "=")
		for _, r := range runs {
			r.omits(marker, encoded)
		}
		if strings.Contains(elsewhere, marker) || strings.Contains(elsewhere, encoded) {
			t.Errorf("%s is stored outside a Secret's data", marker)
		}
	}
	p.must("render app token" + second).says("marker-second")
}

func TestCredentialsComeFromTheEnvironmentAFileOrAge(t *testing.T) {
	p := newProject(t)
	identity, err := age.GenerateX25519Identity()
	p.check(err)
	var sealed strings.Builder
	writer, err := age.Encrypt(&sealed, identity.Recipient())
	p.check(err)
	_, err = writer.Write([]byte("from age\n"))
	p.check(err)
	p.check(writer.Close())
	p.write("taskservs/app/token.age", sealed.String())
	p.write("taskservs/app/token.txt", "\ufefffrom a file\r\n")
	p.write("values.yaml", "credentials: {a: {from_env: GIVEN}, b: {from_file: token.txt}, c: {from_age: token.age}}")
	p.plan(`init = [apply "config", credentials], update = init`)

	p.readOnly(2, "init app -f values.yaml").says("credentials.a", "GIVEN is not set")
	p.env = []string{"GIVEN=from $(the) environment"}
	p.readOnly(2, "init app -f values.yaml").says("credentials.c", "PLANRUN_AGE_KEY")
	p.env = append(p.env, "PLANRUN_AGE_KEY="+identity.String())
	p.must("init app -f values.yaml")

	p.env = []string{"PLANRUN_AGE_KEY=" + identity.String()}
	p.must("update app -f values.yaml").says("keeping the stored a")
	for key, want := range map[string]string{"a": "from $(the) environment", "b": "from a file", "c": "from age"} {
		if got := p.secret("app-credentials", key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
}

func TestAKeypairIsOfTheTypeAskedFor(t *testing.T) {
	for kind, want := range map[string]struct{ key, prefix string }{
		"ssh": {"publickey", "ssh-ed25519 "},
		"tls": {"tls.crt", "-----BEGIN CERTIFICATE-----"},
	} {
		t.Run(kind, func(t *testing.T) {
			p := newProject(t)
			p.plan(`init = [{ action = 'bootstrap-keypair, params.type = '` + kind + ` }]`)
			p.must("init app").omits("PRIVATE KEY")
			if got := p.secret("app-keypair", want.key); !strings.HasPrefix(got, want.prefix) {
				t.Errorf("%s is %q", want.key, got)
			}
			p.kubectl("patch secret/app-keypair", "-p", `{"data": {"publickey": null}}`)
			p.readOnly(1, "init app").says("planrun never replaces a key")
		})
	}
}

func TestAGeneratedCredentialIsNeverOverwritten(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [credentials]`)
	p.must("init app")
	const given = "init app --set credentials.password.from_env=GIVEN"
	p.env = []string{"GIVEN=first-given"}
	p.kubectl("delete secret/planrun.app.state")
	p.readOnly(1, given).says("its key password was generated")

	// Once the Secret holds the given value, the key follows its source.
	p.kubectl("patch secret/app-credentials", "-p", `{"stringData": {"password": "first-given"}}`)
	p.must(given)
	p.must("init app") // and a run without the source does not make it a generated one
	p.env = []string{"GIVEN=second-given"}
	p.must(given).says("updated (password)")
}

func TestAGeneratedKeyThatWentMissingIsNotMadeAgain(t *testing.T) {
	p := newProject(t)
	p.plan(`init = [credentials, apply "claim"], restart = [apply "deployment"]`)
	p.must("init app")
	p.killBefore(1, "planrun", "/secrets/app-credentials", "init app --set credentials.salt.length=12")
	p.must("init app --set credentials.salt.length=12").says("updated (salt)")

	p.kubectl("patch secret/app-credentials", "-p", `{"data": {"password": null}}`)
	p.readOnly(3, "status app").says("it has lost the generated password")
	for _, command := range []string{"init app", "restart app"} {
		p.readOnly(1, command).says("the key password of Secret/$NS/app-credentials is gone", "`planrun unprotect app data -n $NS")
	}
	p.must("unprotect app data")
	p.must("init app").says("updated (password)")
}
