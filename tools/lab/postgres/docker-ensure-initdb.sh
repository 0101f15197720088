#!/usr/bin/env bash
# Usage: docker-ensure-initdb.sh postgres [OPTION...]
#
# Stands in for the official image's script of this name. It keeps that script's
# order, and so its weakness: a bad option stops it after initdb has written
# PG_VERSION, and the next start takes the folder for a finished one.
set -euo pipefail
shift
[ ! -s "$PGDATA/PG_VERSION" ] || exit 0

initdb --username="$POSTGRES_USER" --pwfile=<(echo "$POSTGRES_PASSWORD") ${POSTGRES_INITDB_ARGS:-}
method=$(postgres -C password_encryption "$@")
echo "host all all all $method" >>"$PGDATA/pg_hba.conf"
pg_ctl start --wait --options="${*@Q} -c listen_addresses="
[ "$POSTGRES_DB" = postgres ] || createdb --username="$POSTGRES_USER" "$POSTGRES_DB"
pg_ctl stop --wait
