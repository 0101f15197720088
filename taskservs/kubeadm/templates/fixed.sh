file=${FILE:-/etc/kubernetes/planrun/fixed.json}
[ -e $file ] || printf '%s\n' "$FIXED" >$file
if ! printf '%s\n' "$FIXED" | diff $file - >&2; then
	echo "these values are fixed when a cluster is founded: change them back" >&2
	exit 1
fi
