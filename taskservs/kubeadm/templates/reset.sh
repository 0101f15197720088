exec 9>/run/planrun-kubeadm.lock
flock 9
# A host on which no kubeadm of planrun's has run is not planrun's to wipe.
[ -e /etc/kubernetes/planrun/begun ] || exit 0
systemctl stop planrun-network 2>/dev/null || true
# Without its kubeconfig, kubeadm does not wait for a cluster that may be gone.
rm -f /etc/kubernetes/admin.conf /etc/kubernetes/planrun/version
kubeadm reset --force --skip-phases remove-etcd-member --cri-socket unix:///run/containerd/containerd.sock
rm -rf /var/lib/etcd/member /var/lib/cni /etc/cni/net.d/10-planrun.conflist
for link in cni0 planrun.vx; do ip link delete $link 2>/dev/null || true; done
iptables-save | grep -v -e KUBE- -e CNI- -e PLANRUN- | iptables-restore
cd /etc/kubernetes/planrun
rm -f certified fixed.json begun
