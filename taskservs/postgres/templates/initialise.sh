set -euo pipefail
# The image takes any folder with a PG_VERSION for a finished one, even if its
# first start failed half way. So it fills another folder, which is then renamed.
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  staging=$PGDATA.initialising
  rm -rf "$staging"
  PGDATA=$staging docker-ensure-initdb.sh "$@"
  sync -f "$staging"
  # This fails, and overwrites nothing, if PGDATA holds any file.
  mv -T "$staging" "$PGDATA"
  sync -f "$PGDATA"
fi
