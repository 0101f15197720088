# The member goes while it still runs: of two, the one left could not remove it.
annotation() { k3s kubectl get node "$NODE" --ignore-not-found --output "jsonpath={.metadata.annotations.etcd\.k3s\.cattle\.io/$1}"; }
member=$(annotation node-name)
if [ -n "$member" ]; then
	k3s kubectl annotate node "$NODE" --overwrite etcd.k3s.cattle.io/remove=true
	until [ -n "$(annotation removed-node-name)" ]; do sleep 1; done
	exit
fi

# k3s removes members only through their Nodes, but a server joins etcd before it has one.
removed=$(annotation removed-node-name)
cd /var/lib/rancher/k3s/server
[ -z "$removed" ] && [ -d db/etcd ] || exit 0
command -v curl >/dev/null || { echo "install curl on this server, to ask etcd whether $NODE is a member" >&2; exit 1; }
case $SERVER in *:*) loopback='[::1]' ;; *) loopback=127.0.0.1 ;; esac
case $ADDRESS in *:*) ADDRESS="[$ADDRESS]" ;; esac
etcd() {
	curl --fail --silent --show-error --globoff --noproxy '*' --max-time 20 --cacert tls/etcd/server-ca.crt \
		--cert tls/etcd/client.crt --key tls/etcd/client.key --data "$2" "https://$loopback:2382/v3/cluster/member/$1"
}
while :; do
	members=$(etcd list '{"linearizable": true}') || { sleep 1; continue; }
	# Its name is the Node's and eight hex digits, or none if it never started. ADDRESS
	# is empty, and matches none, if another machine has it now.
	id=$(echo "$members" | tr '{' '\n' | sed 's/\("name":"[^"]*\)-[0-9a-f]\{8\}"/\1"/' |
		grep -F -e "\"name\":\"$NODE\"" -e "\"https://$ADDRESS:2380\"" | sed -n '1s/.*"ID":"\([0-9]*\)".*/\1/p')
	[ -n "$id" ] || break
	# etcd refuses for a few seconds after its members change.
	etcd remove "{\"ID\": \"$id\"}" >/dev/null || sleep 1
done
