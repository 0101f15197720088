package acceptance

import "testing"

// passwords reads keys of the Secret "login", and wants each to be set and to differ from the others.
func (p *project) passwords(keys ...string) map[string]string {
	p.t.Helper()
	found, holders := map[string]string{}, map[string]string{"": "nothing"}
	for _, key := range keys {
		found[key] = p.secret("login", key)
		if other, shared := holders[found[key]]; shared {
			p.t.Fatalf("%s has the password of %s", key, other)
		}
		holders[found[key]] = key
	}
	return found
}

func (p *project) keepsPasswords(before map[string]string, keys ...string) {
	p.t.Helper()
	for _, key := range keys {
		if now := p.secret("login", key); now != before[key] {
			p.t.Errorf("the password of %s was %q, and is %q", key, before[key], now)
		}
	}
}

const loginSecret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\ndata:\n"

func TestPasswordsDrawnInALoopStayWithTheirKeys(t *testing.T) {
	for name, value := range map[string]string{
		"drawn":     `{{ randAlphaNum 16 | b64enc }}`,
		"looked up": `{{ with dig "data" . "" (lookup "v1" "Secret" $.Release.Namespace "login") }}{{ . }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.chart("secret.yaml", loginSecret+"{{ range .Values.users }}\n  {{ . }}: "+value+"\n{{ end }}")
			p.release("shop", `values.users = ["bea", "cy"]`)
			p.must("up")
			before := p.passwords("bea", "cy")

			p.release("shop", `values.users = ["al", "bea", "cy"]`)
			p.must("up")
			p.keepsPasswords(before, "bea", "cy")
			before = p.passwords("al", "bea", "cy")

			p.release("shop", `values.users = ["al", "cy"]`)
			p.must("up")
			p.keepsPasswords(before, "al", "cy")
			p.must("up").says("up to date")
		})
	}
}

func TestAnAlteredPasswordOutlastsAnEditOfItsLine(t *testing.T) {
	p := newProject(t)
	p.chart("secret.yaml", loginSecret+"  hashed: {{ randAlphaNum 16 | sha256sum | b64enc }}\n")
	p.release("shop", "")
	p.must("up")
	before := p.passwords("hashed")
	p.replace("shop/templates/secret.yaml", "b64enc", "b64enc | quote")
	p.must("up")
	p.keepsPasswords(before, "hashed")
	p.must("up").says("up to date")
}

func TestAliasesOfOneSubchartDrawTheirOwnPasswords(t *testing.T) {
	p := newProject(t)
	p.write("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: db, version: 1.0.0, alias: one}, {name: db, version: 1.0.0, alias: two}]}")
	p.write("shop/charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}")
	p.write("shop/charts/db/templates/secret.yaml", `{apiVersion: v1, kind: Secret, metadata: {name: {{ .Chart.Name }} }, stringData: {password: {{ randAlphaNum 16 | quote }} }}`)
	p.release("shop", "")
	p.must("up")
	if one, two := p.secret("one", "password"), p.secret("two", "password"); one == two {
		t.Errorf("both have the password %q", one)
	}
}

func TestALookedUpSecretOutlastsItsChartAndIsRestoredByInit(t *testing.T) {
	p := newProject(t)
	p.chart("secret.yaml", `{{ $held := dig "data" "password" "" (lookup "v1" "Secret" .Release.Namespace "login") }}
{{ if and .Release.IsUpgrade (not $held) }}{{ fail "give the current password" }}{{ end }}
`+loginSecret+"  password: {{ $held | default (randAlphaNum 16 | b64enc) }}\n")
	p.release("shop", "")
	p.must("up")
	before := p.passwords("password")
	p.kubectl("delete secret/login")
	p.must("up --init")
	p.keepsPasswords(before, "password")
	p.must("down")
	p.exists("secret/login")
}
