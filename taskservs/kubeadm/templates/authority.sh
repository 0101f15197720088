[ ! -e /etc/kubernetes/pki/ca.crt ] || cat /etc/kubernetes/pki/ca.crt
