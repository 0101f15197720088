[ ! -e /var/lib/rancher/k3s/agent/server-ca.crt ] || cat /var/lib/rancher/k3s/agent/server-ca.crt
