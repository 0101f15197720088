set -euo pipefail
if [ ! -f "$DUMP" ]; then
  shopt -s nullglob
  echo "Set restore_from to the name of a dump. The claim holds:" *.dump >&2
  exit 1
fi

# The value `database` cannot hold a dot, so it is never one of these.
new=planrun.restoring
old=planrun.replaced
# A session cannot rename its own database.
maintenance=postgres
[ "$PGDATABASE" != postgres ] || maintenance=template1
sql() {
  PGOPTIONS='-c client_min_messages=warning' psql --no-psqlrc --quiet --tuples-only --no-align \
    --dbname="$maintenance" --set=ON_ERROR_STOP=1 --set=live="$PGDATABASE" --set=new="$new" --set=old="$old"
}
drop_new() { sql <<<'DROP DATABASE IF EXISTS :"new" WITH (FORCE)'; }

drop_new
trap drop_new EXIT
# The new database gets the live one's locale, or the server's if there is none.
# The name of the column with the provider's locale depends on the version.
sql <<'SQL'
SELECT format('CREATE DATABASE %I TEMPLATE template0 ', :'new') || coalesce((
  SELECT format('OWNER %s ENCODING %L LC_COLLATE %L LC_CTYPE %L TABLESPACE %I CONNECTION LIMIT %s ',
      datdba::regrole, pg_encoding_to_char(encoding), datcollate, datctype, spcname, datconnlimit)
    || concat(
      CASE j->>'datlocprovider'
        WHEN 'c' THEN 'LOCALE_PROVIDER libc'
        WHEN 'b' THEN format('LOCALE_PROVIDER builtin BUILTIN_LOCALE %L', j->>'datlocale')
        WHEN 'i' THEN format('LOCALE_PROVIDER icu ICU_LOCALE %L', coalesce(j->>'datlocale', j->>'daticulocale'))
      END,
      ' ICU_RULES ' || quote_literal(j->>'daticurules'))
  FROM pg_database d JOIN pg_tablespace t ON t.oid = dattablespace, to_jsonb(d) j
  WHERE datname = :'live'), '') \gexec
SQL
pg_restore --exit-on-error --dbname="$new" "./$DUMP"
vacuumdb --analyze-only --quiet "$new"

sql <<<'DROP DATABASE IF EXISTS :"old" WITH (FORCE)'
live_oid=$(sql <<<"SELECT oid FROM pg_database WHERE datname = :'live'")
if [ -z "$live_oid" ]; then
  sql <<<'ALTER DATABASE :"new" RENAME TO :"live"'
  echo "Restored $DUMP."
  exit
fi

# A rename holds back new sessions, and waits 5 s for the others to end. Ending
# them during that wait works however fast the clients reconnect.
while sql <<<"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datid = $live_oid" >/dev/null; do
  sleep 0.2
done &
disconnect=$!
trap 'kill "$disconnect" 2>/dev/null || true; drop_new' EXIT

sql <<'SQL'
BEGIN;
-- Settings, grants and the comment belong to the database, not to its contents.
-- Copying the settings' rows keeps lists such as search_path exactly as they are.
INSERT INTO pg_db_role_setting (setdatabase, setrole, setconfig)
  SELECT (SELECT oid FROM pg_database WHERE datname = :'new'), setrole, setconfig
  FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase WHERE datname = :'live';
SELECT format('REVOKE ALL ON DATABASE %I FROM PUBLIC, %s', :'new', datdba::regrole)
  FROM pg_database WHERE datname = :'live' AND datacl IS NOT NULL \gexec
SELECT format('GRANT %s ON DATABASE %I TO %s %s', privilege_type, :'new',
    CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
    CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
  FROM pg_database, aclexplode(datacl) WHERE datname = :'live' \gexec
SELECT format('COMMENT ON DATABASE %I IS %L', :'new', shobj_description(oid, 'pg_database'))
  FROM pg_database WHERE datname = :'live' \gexec
ALTER DATABASE :"live" RENAME TO :"old";
ALTER DATABASE :"new" RENAME TO :"live";
COMMIT;
SQL
echo "Restored $DUMP. Until the next restore, the previous data is in the database $old."
