package kube

import (
	"encoding/json"
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOnlyAReplyThatMayChangeIsRetried(t *testing.T) {
	const noAccount = `pods "a" is forbidden: error looking up service account shop/default: serviceaccount "default" not found`
	for _, c := range []struct {
		code              int
		message           string
		failFast, retried bool
	}{
		{http.StatusForbidden, noAccount, false, true},
		{http.StatusForbidden, noAccount, true, false},
		{http.StatusForbidden, `User "ci" cannot create resource "pods"`, false, false},
		{http.StatusTooManyRequests, "too many requests", false, true},
		{http.StatusTooManyRequests, "Cannot evict pod as it would violate the pod's disruption budget.", false, false},
		{http.StatusInternalServerError, `failed calling webhook "a"`, false, true},
		{http.StatusInternalServerError, `failed calling webhook "a"`, true, false},
		{http.StatusInternalServerError, "etcdserver: request is too large", false, false},
		{http.StatusBadGateway, "", false, true},
		{http.StatusNotFound, "", false, false},
	} {
		body, _ := json.Marshal(metav1.Status{Message: c.message})
		err := transientError(&http.Response{StatusCode: c.code}, body, RequestOptions{FailFast: c.failFast})
		if retried := err != nil; retried != c.retried {
			t.Errorf("%d %q with FailFast %t: retried is %t", c.code, c.message, c.failFast, retried)
		}
	}
}
