# VXLAN has no authentication, so only nodes may send to its port. flannel lists them in
# its device's forwarding table. What they send still meets the host's own firewall.
PATH=$PATH:/var/lib/rancher/k3s/data/current/bin/aux
chain=PLANRUN-VXLAN
hook="INPUT --protocol udp --dport 8472 --jump $chain"

# restrict DEVICE IPTABLES BITS does nothing without the device: the port may be another network's.
restrict() {
	table=$(bridge fdb show dev "$1" 2>/dev/null) || return 0
	rules=$(
		echo "$table" | awk -v chain=$chain -v bits="$3" '$2 == "dst" { print "-A", chain, "-s", $3 "/" bits, "-j RETURN" }' | sort -u
		echo "-A $chain -j DROP"
	)
	[ "$($2 --wait --list-rules $chain 2>/dev/null | sed 1d)" = "$rules" ] ||
		printf '*filter\n:%s - [0:0]\n%s\nCOMMIT\n' $chain "$rules" | "$2-restore" --wait --noflush
	$2 --wait --check $hook 2>/dev/null || $2 --wait --insert $hook
}

# A list that nothing keeps up to date would shut new nodes out.
lift() {
	for iptables in iptables ip6tables; do
		for change in "--delete $hook" "--flush $chain" "--delete-chain $chain"; do $iptables --wait $change 2>/dev/null || true; done
	done
}

case $1 in
lift) lift ;;
restrict)
	while :; do
		restrict flannel.1 iptables 32
		restrict flannel-v6.1 ip6tables 128
		sleep 2
	done
	;;
esac
