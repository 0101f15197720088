package acceptance

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// webhook puts a loopback webhook in front of the project's ConfigMap. Until
// started is set it drops every connection; then it denies a setting of "bad".
func (p *project) webhook(started *atomic.Bool) {
	var called atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		var config struct{ Data map[string]string }
		if called.Store(true); !started.Load() || json.NewDecoder(request.Body).Decode(&review) != nil || json.Unmarshal(review.Request.Object.Raw, &config) != nil {
			panic(http.ErrAbortHandler)
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: config.Data["setting"] != "bad", Result: &metav1.Status{Message: "against policy"},
		}
		_ = json.NewEncoder(w).Encode(review) // the API server reports a broken reply
	}))
	p.t.Cleanup(server.Close)

	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	p.kubectl("create namespace $NS")
	p.byHand(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
  - name: policy.planrun.example
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: %q, caBundle: %s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    matchConditions: [{name: app, expression: "object.metadata.name == 'app'"}]
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}]`,
		server.URL, base64.StdEncoding.EncodeToString(authority)))
	p.until(func() bool {
		p.start("diff init app --timeout 2s").await()
		return called.Load()
	})
}

func TestAWebhookIsRetriedUntilItAnswersButADenialIsFinal(t *testing.T) {
	p := newProject(t)
	var started atomic.Bool
	p.webhook(&started)

	installing := p.start("init app").says("retrying:", "failed calling webhook")
	started.Store(true)
	installing.exits(0)
	p.readOnly(1, "update app --set setting=bad").says("denied the request: against policy").omits("retrying")
}
