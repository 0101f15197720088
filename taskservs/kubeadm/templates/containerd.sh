# Pod networks install their plugins in /opt/cni/bin, and expect the common ones there.
plugins=/opt/cni/bin
mkdir -p $plugins
for plugin in bandwidth bridge host-local loopback portmap; do
	for packaged in /usr/lib/cni/$plugin /usr/libexec/cni/$plugin; do
		[ -e $plugins/$plugin ] || [ ! -x $packaged ] || { cp $packaged $plugins/.new && mv $plugins/.new $plugins/$plugin; }
	done
done

# A configuration of the user's own that suits the kubelet is left alone.
config=/etc/containerd/config.toml
mark='# Written by planrun.'
if [ -e $config ] && ! grep -qxF "$mark" $config; then
	! grep -q 'SystemdCgroup *= *true' $config || exit 0
	cp $config $config.orig
fi

pause=$(kubeadm config images list --kubernetes-version "$VERSION" | grep /pause:)
wanted="$mark
version = 2
[plugins.'io.containerd.grpc.v1.cri']
  sandbox_image = '$pause'
  [plugins.'io.containerd.grpc.v1.cri'.cni]
    bin_dir = '$plugins'
  [plugins.'io.containerd.grpc.v1.cri'.containerd.runtimes.runc]
    runtime_type = 'io.containerd.runc.v2'
    options = { SystemdCgroup = true }"
mkdir -p /etc/containerd
[ "$(cat $config 2>/dev/null)" = "$wanted" ] || echo "$wanted" >$config
