# The toy's database is ~/data, and the names of the cluster's Nodes.
backup=$PLANRUN_HOST_DIR/backup
[ ! -e "fail-$OPERATION" ] || { echo "told to fail" >&2; exit 1; }
nodes() { kubectl --kubeconfig admin.conf get nodes --output name | grep "^node/$CLUSTER-" || true; }
case $OPERATION in
backup)
	nodes >"$backup/nodes"
	[ ! -e data ] || cp data "$backup"
	;;
unpack) [ -s "$backup/nodes" ] ;;
reset)
	echo "reset $NODE" >>log
	rm -f installed serving data
	;;
restore)
	[ ! -e installed ] || { echo "it was not reset" >&2; exit 1; }
	[ ! -e "$backup/data" ] || cp "$backup/data" .
	touch serving
	nodes | grep -vxFf "$backup/nodes" | xargs -r kubectl --kubeconfig admin.conf delete
	;;
esac
