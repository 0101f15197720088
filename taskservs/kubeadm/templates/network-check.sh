# Every pod on the host needs the sandbox's image, so the check pulls nothing that others would not.
image=$({ cat /etc/containerd/config.toml; containerd config dump; } 2>/dev/null |
	sed -n "s/^ *sandbox\(_image\)\? *= *[\"']\([^\"']\+\)[\"'].*/\2/p" | sed -n 1p)
printf '{"image": "%s", "dns": %s, "ports": "%s"}\n' "$image" "$DNS" "$PORTS"
