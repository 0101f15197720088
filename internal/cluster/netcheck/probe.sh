# Looks out from inside the pod whose UID is POD. Its image has no program to do that with,
# so the host's own are run in its network namespace. Each line printed is a finding.
for program in bash getent nsenter timeout unshare; do
	command -v $program >/dev/null || { echo "blind its host has no $program"; exit; }
done
pod=
for file in $(grep -ls "pod$(echo "$POD" | sed 's/-/[-_]/g')" /proc/[0-9]*/cgroup); do
	process=${file%/cgroup}
	[ "$(readlink "$process/ns/net")" = "$(readlink /proc/self/ns/net)" ] || [ ! -e "$process/root/etc/resolv.conf" ] || pod=$process
done
[ -n "$pod" ] || { echo "blind its pod has no process on the host"; exit; }
inside() { LC_ALL=C nsenter --net="$pod/ns/net" "$@"; }

# Nothing listens in the other pods, so a reset is their answer. A firewall's refusal reads the same, but comes by ICMP.
icmp_received() { awk '/^Icmp: [0-9]/ { print $2 }' "$pod/net/snmp"; }
for peer in $PEERS; do
	before=$(icmp_received)
	case $(inside timeout 2 bash -c ': <>"/dev/tcp/$0/9"' "$peer" 2>&1) in
	*'Connection refused'*) [ "$(icmp_received)" != "$before" ] || echo "reached $peer" ;;
	esac
done

# The look-up alone sees an /etc that has nothing but the pod's resolver.
if "$DNS" && inside unshare --mount --propagation private sh -euc '
	mount -t tmpfs resolver /etc
	cat "$0/root/etc/resolv.conf" >/etc/resolv.conf
	RES_OPTIONS="timeout:1 attempts:1" timeout 5 getent -s dns ahosts kubernetes.default' "$pod" >/dev/null; then
	echo resolved
fi
