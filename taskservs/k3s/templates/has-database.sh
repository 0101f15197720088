# During a restore, a server has neither a database nor an enabled unit. Started like that, k3s would found an empty cluster.
[ -d "$DATABASE" ] || systemctl is-enabled --quiet k3s ||
	{ echo "this server has no database, as during a restore: finish that with \`planrun cluster restore FILE\`" >&2; exit 1; }
