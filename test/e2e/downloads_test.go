//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/planrun/planrun/test/lab"
)

// otherNetwork is the least that makes a Node Ready.
const otherNetwork = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: network, namespace: kube-system}
spec:
  selector: {matchLabels: {app: network}}
  template:
    metadata: {labels: {app: network}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists}]
      volumes: [{name: cni, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}]
      containers:
        - name: network
          image: ` + lab.BusyboxImage + `
          volumeMounts: [{name: cni, mountPath: /cni}]
          command:
            - sh
            - -c
            - |
              echo '{"cniVersion": "1.0.0", "name": "other", "type": "loopback"}' >/cni/other.conf
              exec sleep 3600
`

// serveDownloads offers the hosts Kubernetes as dl.k8s.io lays it out, and /network.yaml.
func (s *site) serveDownloads() (url string) {
	mux := http.NewServeMux()
	mux.HandleFunc("/network.yaml", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, otherNetwork) })
	mux.HandleFunc("/{version}/bin/linux/amd64/{file}", func(w http.ResponseWriter, r *http.Request) {
		program, wantsSum := strings.CutSuffix(r.PathValue("file"), ".sha256")
		switch content, err := os.ReadFile(filepath.Join(s.LocalFiles, r.PathValue("version"), "bin", program)); {
		case err != nil:
			http.NotFound(w, r)
		case wantsSum:
			fmt.Fprintf(w, "%x", sha256.Sum256(content))
		default:
			_, _ = w.Write(content)
		}
	})
	listener, err := net.Listen("tcp", lab.Gateway+":0")
	s.must(err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	server.Start()
	s.t.Cleanup(server.Close)
	return server.URL
}
