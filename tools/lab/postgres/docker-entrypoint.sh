#!/usr/bin/env bash
# Stands in for the official image's entry point.
set -euo pipefail
if [ "$1" = postgres ]; then
	mkdir -p "$PGDATA"
	chmod 00700 "$PGDATA"
	docker-ensure-initdb.sh "$@"
fi
exec "$@"
