# The database may be newer than any backup, so a copy stays.
database=/var/lib/etcd/member/snap/db
if [ -e $database ]; then
	(umask 077 && mkdir -p /var/lib/planrun/replaced)
	kept=/var/lib/planrun/replaced/etcd-$(date -u +%Y%m%dT%H%M%SZ).db
	# etcd still runs, so a copy may be torn. A link ends up as etcd leaves the file, but needs one file system.
	ln -f $database "$kept" 2>/dev/null || cp $database "$kept"
fi

# The host is the cluster's, so it is reset even if it has lost planrun's notes.
if command -v kubeadm >/dev/null; then
	mkdir -p /etc/kubernetes/planrun
	touch /etc/kubernetes/planrun/begun
fi
