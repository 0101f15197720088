# Turns the snapshot into the data of a new etcd with one member, beside the one that may still run.
backup=/var/lib/planrun/backup
config=/etc/kubernetes/planrun/kubeadm.yaml
images=$(kubeadm config images list --config $config)
for image in $images; do
	case $image in */coredns:* | */kube-proxy:*) continue ;; */etcd:*) etcd=$image ;; esac
	ctr --namespace k8s.io images list --quiet | grep -qxF "$image" || kubeadm config images pull --config $config
done

in_image() {
	ctr --namespace k8s.io run --rm --mount "type=bind,src=$backup,dst=$backup,options=rbind:rw" "$etcd" "planrun-$(cat /proc/sys/kernel/random/uuid)" "$@" </dev/null
}
# The image of etcd 3.5 restores with etcdctl, and that of 3.6.5 on with etcdutl. Those between have neither.
for tool in 'in_image etcdutl' 'in_image etcdctl' etcdutl ''; do
	[ -n "$tool" ] || { echo "$etcd has no program that restores a snapshot: put etcd's etcdutl in /usr/local/bin" >&2; exit 1; }
	! $tool snapshot restore --help 2>/dev/null | grep -q bump-revision || break
done

# Watchers have seen later revisions than the snapshot's, and list again only if those are past
# and compacted. A fixed step would repeat the revisions of an earlier restore, so the clock sets it.
status=$($tool snapshot status $backup/etcd.db --write-out json)
revision=$(echo "$status" | sed 's/.*"revision":\([0-9]*\).*/\1/')
bump=$(($(date +%s) * 10000 - revision))
[ $bump -gt 0 ] || bump=1000000000

# A new token keeps out members of the old etcd that come back.
peer=https://$ADDRESS:2380
$tool snapshot restore $backup/etcd.db --data-dir $backup/etcd \
	--name "$NODE" --initial-cluster "$NODE=$peer" --initial-advertise-peer-urls "$peer" \
	--initial-cluster-token "$(cat /proc/sys/kernel/random/uuid)" \
	--bump-revision $bump --mark-compacted
