# Founds the cluster over the backup's database and authorities, which kubeadm keeps if it finds them.
exec 9>/run/planrun-kubeadm.lock
flock 9
backup=/var/lib/planrun/backup
cd /etc/kubernetes/planrun
touch begun
mkdir -p ../pki
cp -R $backup/pki/. ../pki
(umask 077 && mkdir -p /var/lib/etcd)
mv -T $backup/etcd/member /var/lib/etcd/member
# The add-ons are in the database, with any changes that were made to them.
kubeadm init --config kubeadm.yaml --skip-token-print --ignore-preflight-errors DirAvailable--var-lib-etcd --skip-phases addon,show-join-command
grep certSANs kubeadm.yaml >certified
echo "$VERSION" >version
