exec 9>/run/planrun-k3s.lock
flock 9
backup=/var/lib/planrun/backup
# k3s reads the token from the environment now, and from its file at each later start.
(umask 077 && mkdir -p /var/lib/rancher/k3s/server && cp $backup/token /var/lib/rancher/k3s/server/token)
K3S_TOKEN=$(cat $backup/token) k3s server --cluster-reset --cluster-reset-restore-path $backup/etcd.db --etcd-s3=false
