//go:build compat

package compat

import (
	"path"
	"path/filepath"
	"testing"

	"github.com/planrun/planrun/internal/load"
	"github.com/planrun/planrun/internal/secret"
)

// The release computed these for the test cases of its own catalogue. With any
// other digest, `up` would update every instance after an upgrade of planrun.
// k3s/agent is left out: it uploads local files, which the release overlooked.
var releasedDigests = map[string]string{
	"k3s/default":            "2ec0882414141fe121fb2a60a2dec569",
	"k3s/everything":         "2d80b55a28165b6b0aa080f23f25e2cf",
	"kubeadm/default":        "73ec1487e7a453a8c35d923cf6a5bd38",
	"kubeadm/second-server":  "6c73017db2215bb22124e2eecae48ea0",
	"kubeadm/worker":         "b28110c43d27a8adcf533bda5b9c26ea",
	"postgres/default":       "223e52fe4c08a7c7887b2b4025a30a86",
	"postgres/tuned":         "7f8ee47d1502577e55c7575f035e835b",
	"webapp/default":         "e88a2d4d4fdbd970281c892246b80dd5",
	"webapp/full":            "8b8e6d6440af3b7fb08f2021bf07a8b6",
	"wireguard/cilium":       "5183738cfbada32259a5e20ed642bcad",
	"wireguard/default":      "3eb4a78a009ab14c4ec7afc5fcd25555",
	"wireguard/host-network": "887ffd08cc04ec29189df96385112edd",
}

func TestReleasedTaskservsKeepTheirDigests(t *testing.T) {
	t.Parallel()
	for name, want := range releasedDigests {
		dir := filepath.Join(released.source, "taskservs", path.Dir(name))
		loader := load.New(load.Options{ValuesFiles: []string{filepath.Join(dir, "tests", path.Base(name), "values.ncl")}}, &secret.Mask{})
		loaded, err := loader.Taskserv(t.Context(), dir)
		check(t, err)
		if got := loaded.Bundle(t.Context(), loader.ActionsFor).Inputs; got != want {
			t.Errorf("%s: got the digest %s, want %s", name, got, want)
		}
	}
}
