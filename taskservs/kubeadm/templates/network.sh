# The pod network: a bridge for this node's pods, and a route through VXLAN to
# every other node's. A node's tunnel address follows from its IP address, so
# the Nodes say all that there is to know.
tunnel=planrun.vx

mac() { IFS=. && printf '0e:70:%02x:%02x:%02x:%02x' $1; }

rule() { iptables --wait --check "$@" 2>/dev/null || iptables --wait --append "$@"; }
first_rule() { iptables --wait --check "$@" 2>/dev/null || iptables --wait --insert "$@"; }

# VXLAN has no authentication, so only nodes may send to its port. What they send still
# meets the host's own firewall. Peers that the tunnel has already never lose a packet.
senders=PLANRUN-VXLAN
admit() { first_rule $senders --source "$1" --jump RETURN; }
iptables --wait --new-chain $senders 2>/dev/null || true
for peer in $(bridge fdb show dev $tunnel 2>/dev/null | awk '$2 == "dst" { print $3 }'); do admit "$peer"; done
rule $senders --jump DROP
first_rule INPUT --protocol udp --dport 8472 --jump $senders

link=$(ip -oneline address show to "$ADDRESS" | awk '{ print $2; exit }')
mtu=$(($(cat "/sys/class/net/$link/mtu") - 50))
ip link show $tunnel >/dev/null 2>&1 ||
	ip link add $tunnel address "$(mac "$ADDRESS")" mtu $mtu type vxlan id 1 local "$ADDRESS" dstport 8472 nolearning
ip link set $tunnel up
rule POSTROUTING --table nat --source "$POD_CIDR" ! --destination "$POD_CIDR" --jump MASQUERADE
rule FORWARD --source "$POD_CIDR" --jump ACCEPT
rule FORWARD --destination "$POD_CIDR" --jump ACCEPT

serve_pods() {
	ip address replace "${1%/*}/32" dev $tunnel
	config=/etc/cni/net.d/10-planrun.conflist
	grep -qsF "\"$1\"" $config && return
	mkdir -p /etc/cni/net.d
	cat >$config.new <<-JSON
		{"cniVersion": "1.0.0", "name": "planrun", "plugins": [
		  {"type": "bridge", "bridge": "cni0", "mtu": $mtu, "isDefaultGateway": true, "hairpinMode": true,
		   "ipam": {"type": "host-local", "ranges": [[{"subnet": "$1"}]]}},
		  {"type": "portmap", "capabilities": {"portMappings": true}}]}
	JSON
	mv $config.new $config
}

fields='{.type} {.object.metadata.name} {.object.spec.podCIDR} {.object.status.addresses[?(@.type=="InternalIP")].address}{"\n"}'
kubectl --kubeconfig /etc/kubernetes/kubelet.conf --cache-dir /run/planrun-network \
	get nodes --watch --output-watch-events --output "jsonpath=$fields" |
	while read -r event name subnet address _; do
		if [ -z "$address" ]; then
			continue
		elif [ "$name" = "$NODE" ]; then
			serve_pods "$subnet"
		elif [ "$event" = DELETED ]; then
			ip route delete "$subnet" dev $tunnel || true
			ip neighbour delete "${subnet%/*}" dev $tunnel || true
			# A successor at the same address may have joined already.
			ip neighbour show dev $tunnel | grep -qF "$(mac "$address")" && continue
			bridge fdb delete "$(mac "$address")" dev $tunnel dst "$address" || true
			iptables --wait --delete $senders --source "$address" --jump RETURN || true
		else
			admit "$address"
			ip neighbour replace "${subnet%/*}" lladdr "$(mac "$address")" dev $tunnel
			bridge fdb replace "$(mac "$address")" dev $tunnel dst "$address"
			ip route replace "$subnet" via "${subnet%/*}" dev $tunnel onlink
		fi
	done
