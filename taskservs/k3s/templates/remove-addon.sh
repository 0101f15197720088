# k3s would not apply the same manifest again while its Addon holds the checksum.
if [ -e "$MANIFEST" ]; then
	k3s kubectl delete --ignore-not-found --filename "$MANIFEST"
	rm "$MANIFEST"
fi
# A new server is ready a moment before it defines the kind.
defined=$(k3s kubectl get customresourcedefinition addons.k3s.cattle.io --ignore-not-found --output name)
[ -z "$defined" ] || k3s kubectl --namespace kube-system delete addons.k3s.cattle.io "$(basename "$MANIFEST" .yaml)" --ignore-not-found
