# Prints a token that joins agents and nothing else. Unless the user has set an agent-token,
# that file holds the server's, which opens the cluster's keys. Setting one on a running
# cluster can keep its servers from starting, so this is a bootstrap token that never expires.
cd /var/lib/rancher/k3s/server
server=$(cat token) agent=$(cat agent-token)
if [ "${agent##*:}" != "${server##*:}" ]; then
	echo "$agent"
	exit
fi

id=agents
stored() { k3s kubectl --namespace kube-system get secret bootstrap-token-$id --ignore-not-found --output 'jsonpath={.data.token-secret}'; }
secret=$(stored)
if [ -z "$secret" ]; then
	# Agents join concurrently, and only one makes it.
	k3s kubectl create --filename - >&2 <<-YAML || true
		apiVersion: v1
		kind: Secret
		metadata: {name: bootstrap-token-$id, namespace: kube-system}
		type: bootstrap.kubernetes.io/token
		stringData:
		  description: planrun joins agents with this token.
		  token-id: $id
		  token-secret: "$(LC_ALL=C tr -dc a-z0-9 </dev/urandom | head -c 16)"
		  usage-bootstrap-authentication: "true"
		  auth-extra-groups: system:bootstrappers:k3s:default-node-token
	YAML
	secret=$(stored)
	[ -n "$secret" ]
fi
echo "${server%%::*}::$id.$(echo "$secret" | base64 -d)"
