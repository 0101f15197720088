# The snapshot holds the authorities too, encrypted with the token.
cd /var/lib/planrun/backup
umask 077
mkdir new
k3s etcd-snapshot save --etcd-snapshot-dir "$PWD/new" --etcd-snapshot-compress=false --etcd-s3=false
mv new/* etcd.db
rmdir new
computed=$(head -c -32 etcd.db | sha256sum | cut -d ' ' -f 1)
stated=$(tail -c 32 etcd.db | od -An -v -tx1 | tr -d ' \n')
[ "$computed" = "$stated" ] || { echo "etcd's snapshot does not match its checksum" >&2; exit 1; }
cp /var/lib/rancher/k3s/server/token token
cp /etc/rancher/k3s/config.yaml config.yaml
