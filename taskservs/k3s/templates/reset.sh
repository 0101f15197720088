# Unlike the uninstaller, this keeps the local-path volumes, the images and k3s's own snapshots.
data=/var/lib/rancher/k3s
# The lock waits for a restore that a killed run left behind.
exec 9>/run/planrun-k3s.lock
flock 9
# Were it to start now, it would found a cluster of its own.
[ ! -e "/etc/systemd/system/$UNIT.service" ] || systemctl disable --quiet --now "$UNIT"
[ ! -x /usr/local/bin/k3s-killall.sh ] || /usr/local/bin/k3s-killall.sh 9>&-

# The database may be newer than any backup, so a copy stays.
database=$data/server/db/etcd/member/snap/db
if [ -e $database ]; then
	(umask 077 && mkdir -p /var/lib/planrun/replaced)
	cp $database "/var/lib/planrun/replaced/etcd-$(date -u +%Y%m%dT%H%M%SZ).db"
fi
[ ! -d $data/server/db ] || find $data/server/db -mindepth 1 -maxdepth 1 ! -name snapshots -exec rm -rf {} +
rm -rf $data/server/tls $data/server/cred $data/server/*token $data/agent/*.crt $data/agent/etc/*load-balancer.json
rm -f /etc/rancher/k3s/k3s.yaml /etc/rancher/k3s/token "$MEMBERSHIP"
