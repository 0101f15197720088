//go:build e2e

package e2e

import "fmt"

// shortenCertificates gives kubeadm's servers certificates that last only so long. Expired ones are put to use.
func (s *site) shortenCertificates(life string, servers ...string) {
	s.t.Helper()
	for _, server := range servers {
		s.on(server, `sed 's/^clusterName:/certificateValidityPeriod: `+life+`\n&/' /etc/kubernetes/planrun/kubeadm.yaml >/tmp/short.yaml
			kubeadm certs renew all --config /tmp/short.yaml
			sleep 1`)
		if life == "1s" {
			s.on(server, killPods)
		}
	}
}

// expireKubelet leaves a kubelet as if it had been off for a year.
func (s *site) expireKubelet(host, node, server string) {
	s.t.Helper()
	issued := s.on(server, `kubeadm kubeconfig user --config /etc/kubernetes/planrun/kubeadm.yaml --validity-period 1s \
		--org system:nodes --client-name system:node:`+node+` 2>/dev/null | sed -n 's/^ *client-.*-data: //p'`)
	s.on(host, fmt.Sprintf(`file=/var/lib/kubelet/pki/kubelet-client-current.pem
		echo '%s' | base64 -d >$file
		touch -d '1 year ago' $file
		sleep 1
		systemctl restart kubelet`, issued))
}
