#!/bin/sh
# A stand-in for k3s's install script. It keeps what is documented of the real
# one: its variables, its units, and what it starts, restarts and leaves behind.
set -eu
role=${INSTALL_K3S_EXEC:-server}
[ "$role" = server ] && unit=k3s || unit=k3s-agent
bin=${INSTALL_K3S_BIN_DIR:-/usr/local/bin}

if [ "${INSTALL_K3S_SKIP_DOWNLOAD:-}" != true ]; then
	curl --fail --silent --show-error --output "$bin/.k3s" "RELEASES/$INSTALL_K3S_VERSION"
	chmod 755 "$bin/.k3s"
	mv "$bin/.k3s" "$bin/k3s"
fi
[ -x "$bin/k3s" ]

systemctl disable $unit 2>/dev/null || true
(umask 077 && { env | grep '^K3S_' || true; } >/etc/systemd/system/$unit.service.env)
cat >/etc/systemd/system/$unit.service <<UNIT
[Service]
Type=notify
EnvironmentFile=-/etc/systemd/system/%N.service.env
ExecStart=$bin/k3s $role
TimeoutStartSec=0
Restart=always
RestartSec=5s
[Install]
WantedBy=multi-user.target
UNIT

cat >"$bin/$unit-uninstall.sh" <<UNINSTALL
#!/bin/sh
systemctl disable --now $unit
rm -f /etc/systemd/system/$unit.service /etc/systemd/system/$unit.service.env "$bin/$unit-uninstall.sh"
systemctl daemon-reload
ls /etc/systemd/system/k3s*.service 2>/dev/null || rm -rf /etc/rancher/k3s /var/lib/rancher/k3s "$bin/k3s"
UNINSTALL
chmod 755 "$bin/$unit-uninstall.sh"

[ "${INSTALL_K3S_SKIP_ENABLE:-}" != true ] || exit 0
systemctl enable $unit
[ "${INSTALL_K3S_SKIP_START:-}" = true ] || systemctl restart $unit
