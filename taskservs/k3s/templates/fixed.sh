# Compares the configuration that is wanted with the one that this server has.
trap 'rm -f "$WANTED"' EXIT
current=${CURRENT:-/etc/rancher/k3s/config.yaml}
[ -e $current ] || exit 0

# value KEY DEFAULT FILE prints a string, or a list's items, with commas between them.
value() {
	found=$(awk -v key="$1:" '/^[^ -]/ { ours = $1 == key } ours { print }' "$3" | sed "s/^$1://; s/^ *- //" | tr -d " \"'" | grep . | paste -sd, -)
	printf '%s\n' "${found:-$2}"
}
changed=
for pair in cluster-cidr=10.42.0.0/16 service-cidr=10.43.0.0/16 flannel-backend=vxlan token= agent-token=; do
	key=${pair%=*} default=${pair#*=}
	[ "$(value "$key" "$default" $current)" = "$(value "$key" "$default" "$WANTED")" ] || changed="$changed${changed:+, }$key"
done
if [ -n "$changed" ]; then
	echo "server_config changes $changed, which k3s cannot take once the cluster is founded: change it back" >&2
	exit 1
fi
