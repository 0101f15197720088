# Points the API server's name at the servers. planrun gives it NAME and ADDRESSES.
# planrun-hosts.service gives none, and so puts back the last that were given.
exec 8>/run/planrun-hosts.lock
flock 8
saved=/etc/kubernetes/planrun/hosts
if [ -n "${NAME:-}" ] && [ "$(cat $saved 2>/dev/null)" != "$NAME $ADDRESSES" ]; then
	mkdir -p ${saved%/*}
	echo "$NAME $ADDRESSES" >$saved.new
	mv $saved.new $saved
fi
read -r name addresses <$saved

# A client that cannot reach one of a name's addresses tries the next.
wanted=$(
	awk -v name="$name" '$2 != name' /etc/hosts
	for address in $addresses; do echo "$address $name"; done
)
[ "$(cat /etc/hosts)" = "$wanted" ] || printf '%s\n' "$wanted" >/etc/hosts
