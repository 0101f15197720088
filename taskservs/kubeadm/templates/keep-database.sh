# The database may be newer than any backup, so a copy stays.
database=/var/lib/etcd/member/snap/db
if [ -e $database ]; then
	(umask 077 && mkdir -p /var/lib/planrun/replaced)
	cp $database "/var/lib/planrun/replaced/etcd-$(date -u +%Y%m%dT%H%M%SZ).db"
fi

# The host is the cluster's, so it is reset even if it has lost planrun's notes.
if command -v kubeadm >/dev/null; then
	mkdir -p /etc/kubernetes/planrun
	touch /etc/kubernetes/planrun/begun
fi
