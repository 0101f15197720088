# Every pod on the host needs the sandbox's image, so the check pulls nothing that others would not.
image=$(sed -n 's/^ *sandbox\(_image\)\? *= *"\([^"]\+\)".*/\2/p' /var/lib/rancher/k3s/agent/etc/containerd/config.toml 2>/dev/null | sed -n 1p)
printf '{"image": "%s", "dns": %s, "ports": "%s"}\n' "$image" "$DNS" "$PORTS"
