# Left to itself, flannel takes the interface of the default route, whatever node-ip says.
# ADDRESS is empty if the user has chosen one. An address behind NAT is on none.
link=
[ -z "$ADDRESS" ] || link=$(ip -oneline address show to "$ADDRESS" 2>/dev/null | awk '$2 != "lo" { print $2; exit }')
if [ -z "$link" ]; then
	rm -f "$FILE"
elif ! grep -qsxF "flannel-iface: \"$link\"" "$FILE"; then
	echo "flannel-iface: \"$link\"" >"$FILE"
fi
