if [ -e /etc/systemd/system/planrun-vxlan.service ]; then
	systemctl disable --quiet --now planrun-vxlan
	rm /etc/systemd/system/planrun-vxlan.service
	systemctl daemon-reload
fi
[ ! -x "/usr/local/bin/$UNIT-uninstall.sh" ] || "/usr/local/bin/$UNIT-uninstall.sh"
# The uninstaller leaves the node's password. With the other role's unit here, nothing is ours.
[ -e /etc/systemd/system/k3s.service ] || [ -e /etc/systemd/system/k3s-agent.service ] || rm -rf /etc/rancher/k3s /etc/rancher/node
