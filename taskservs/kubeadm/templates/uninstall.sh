# The programs, packages and images stay, for the host's next machine.
for unit in planrun-hosts.path planrun-hosts.service planrun-network.service kubelet.service; do
	[ -e /etc/systemd/system/$unit ] || continue
	systemctl disable --quiet --now $unit
	rm /etc/systemd/system/$unit
done
systemctl daemon-reload
rm -rf /etc/kubernetes/planrun
