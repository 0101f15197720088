# Saves etcd, and what a new first server needs of /etc/kubernetes. Its other certificates are issued afresh.
cd /var/lib/planrun/backup
umask 077
pki=/etc/kubernetes/pki

# etcd's gateway streams the database in base64, and then its SHA-256.
curl --fail --silent --show-error --noproxy '*' --cacert $pki/etcd/ca.crt \
	--cert $pki/etcd/healthcheck-client.crt --key $pki/etcd/healthcheck-client.key \
	--data '{}' https://127.0.0.1:2379/v3/maintenance/snapshot |
	LC_ALL=C grep -o '"blob": *"[^"]*' | cut -d '"' -f 4 | base64 -d >etcd.db
computed=$(head -c -32 etcd.db | sha256sum | cut -d ' ' -f 1)
stated=$(tail -c 32 etcd.db | od -An -v -tx1 | tr -d ' \n')
[ "$computed" = "$stated" ] || { echo "etcd's snapshot does not match its checksum: it was cut short, or the disk is full" >&2; exit 1; }

mkdir -p pki/etcd
for file in ca.crt ca.key front-proxy-ca.crt front-proxy-ca.key sa.pub sa.key etcd/ca.crt etcd/ca.key; do
	cp $pki/$file pki/$file
done
cp /etc/kubernetes/planrun/fixed.json .
