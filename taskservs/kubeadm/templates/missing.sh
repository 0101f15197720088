# The Debian packages of the programs that the host lacks.
missing=
for pair in containerd:containerd conntrack:conntrack iptables:iptables ip:iproute2 flock:util-linux curl:'curl ca-certificates'; do
	command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
[ -x /opt/cni/bin/bridge ] || [ -x /usr/lib/cni/bridge ] || [ -x /usr/libexec/cni/bridge ] || missing="$missing containernetworking-plugins"
if [ -n "$missing" ] && ! command -v apt-get >/dev/null; then
	echo "this host has no apt-get, so install what Debian calls$missing" >&2
	exit 1
fi
