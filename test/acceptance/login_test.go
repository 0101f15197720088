package acceptance

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/planrun/planrun/test/proxy"
)

// logInWith makes later runs get their token from a credential plugin, which runs the script first.
func (p *project) logInWith(script string) {
	p.t.Helper()
	config, err := clientcmd.LoadFromFile(p.kubeconfig)
	p.check(err)
	const version = "client.authentication.k8s.io/v1"
	for name, user := range config.AuthInfos {
		p.write("credential.json", `{"apiVersion": "`+version+`", "kind": "ExecCredential", "status": {"token": "`+user.Token+`"}}`)
		config.AuthInfos[name] = &api.AuthInfo{Exec: &api.ExecConfig{
			APIVersion: version, Command: "sh", Args: []string{"-c", script + "; cat credential.json"}, InteractiveMode: api.NeverExecInteractiveMode,
		}}
	}
	p.kubeconfig = p.path("kubeconfig")
	p.check(clientcmd.WriteToFile(*config, p.kubeconfig))
}

func TestARunWaitsForASlowLogin(t *testing.T) {
	p := newProject(t)
	p.logInWith("sleep 11")
	doctor := p.start("doctor")
	p.must("init app")
	p.exists("configmap/app")
	doctor.exits(0).says("Kubernetes v1.")
}

func TestARunGoesOnAfterItsTokenExpires(t *testing.T) {
	p := newProject(t)
	var expired atomic.Bool
	p.intercept(func(request proxy.Request) proxy.Verdict {
		if request.Write && strings.HasSuffix(request.Path, "/configmaps/app") && !expired.Swap(true) {
			return proxy.Answer(http.StatusUnauthorized, 0)
		}
		return proxy.Pass()
	})
	p.logInWith("echo login >> logins")
	p.must("init app")
	p.exists("configmap/app")
	if got := strings.Count(p.read("logins"), "login"); got != 2 {
		t.Errorf("the plugin ran %d times, want 2", got)
	}
}

func TestALiveLockIsKeptThoughAProxysClockIsAhead(t *testing.T) {
	p := newProject(t)
	p.action("gate", gate)
	p.plan(`init = [apply "config"], update = [{ action = 'gate }, apply "config"], hasty = [apply "config"]`)
	p.must("init app")
	p.useProxy(p.cluster.Config, proxy.Options{DateShift: time.Hour})

	first := p.start("update app --set setting=first").says("at the gate")
	p.fails("run hasty app --set setting=hasty --lock-timeout 12s").says("is locked by")
	p.must("status app").says("locked by")
	p.openGate()
	first.exits(0)
	p.has("configmap/app", ".data.setting", "first")
}

func TestADeadLockIsTakenThoughAProxysClockIsBehind(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.killBefore(1, "planrun", "/configmaps/app", "update app --set setting=two")
	p.useProxy(p.cluster.Config, proxy.Options{DateShift: -time.Hour})
	p.must("update app --set setting=two").says("waiting for the lock")
	p.has("configmap/app", ".data.setting", "two")
}

func TestAnOldLockIsTakenThoughTheLockTimeoutIsShort(t *testing.T) {
	p := newProject(t)
	p.must("init app")
	p.byHand(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: planrun.app}, spec: {holderIdentity: someone, leaseDurationSeconds: 1}}`)
	p.until(func() bool { return !strings.Contains(p.must("status app").output.String(), "locked by") })
	p.must("update app --lock-timeout 1s").says("held by someone")
	p.absent("lease/planrun.app")
}
