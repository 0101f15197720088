//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planrun/planrun/test/lab"
)

const postgresNode = "lab-control-plane-1"

const shopSchema = `
CREATE TABLE customers (id int PRIMARY KEY, name text);
CREATE TABLE events (id int, year int, PRIMARY KEY (id, year)) PARTITION BY LIST (year);
CREATE TABLE events_2025 PARTITION OF events FOR VALUES IN (2025);
INSERT INTO customers VALUES (1, 'Ada'), (2, 'Zoë');
INSERT INTO events VALUES (1, 2025);`

// shopMigration adds a foreign key to a dumped table, and a partition to another.
const shopMigration = `
CREATE TABLE invoices (customer int REFERENCES customers);
CREATE TABLE events_2026 PARTITION OF events FOR VALUES IN (2026);
UPDATE customers SET name = 'Grace' WHERE id = 2;
INSERT INTO invoices VALUES (2);
INSERT INTO events VALUES (2, 2026);`

const (
	shopContents = `
SELECT string_agg(tablename, ' ' ORDER BY tablename) FROM pg_tables WHERE schemaname = 'public';
SELECT string_agg(name, ' ' ORDER BY id) FROM customers;
SELECT string_agg(year::text, ' ' ORDER BY id) FROM events;`
	beforeMigration = "customers events events_2025\nAda Zoë\n2025"
	afterMigration  = "customers events events_2025 events_2026 invoices\nAda Grace\n2025 2026"
)

const (
	setProperties = `
CREATE ROLE "web app";
ALTER DATABASE orders OWNER TO "web app";
ALTER DATABASE orders CONNECTION LIMIT 20;
ALTER DATABASE orders SET search_path = public, "my schema";
ALTER ROLE "web app" IN DATABASE orders SET work_mem = '7MB';
REVOKE CONNECT ON DATABASE orders FROM PUBLIC;
COMMENT ON DATABASE orders IS 'the shop''s';`
	getProperties = `
SELECT datdba::regrole, datconnlimit, encoding, datcollate, shobj_description(oid, 'pg_database'),
	ARRAY(SELECT unnest(datacl)::text ORDER BY 1),
	ARRAY(SELECT setconfig::text FROM pg_db_role_setting WHERE setdatabase = d.oid ORDER BY setrole)
FROM pg_database d WHERE datname = 'orders';`
	getDatabases = `SELECT string_agg(datname, ' ' ORDER BY datname) FROM pg_database WHERE NOT datistemplate;`
)

const postgresClient = `
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  containers:
    - name: client
      image: ` + lab.PostgresImage + `
      command: [sleep, infinity]
      env:
        - {name: PGHOST, value: orders}
        - {name: PGUSER, value: postgres}
        - {name: PGDATABASE, value: orders}
        - {name: PGCONNECT_TIMEOUT, value: "10"}
        - {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: orders-credentials, key: password}}}
`

// A database is the instance "orders" of the postgres taskserv, in one namespace.
type database struct {
	*site
	namespace string
}

func TestPostgresIsInitialisedBackedUpAndRestored(t *testing.T) {
	s := newSite(t, 1, kubeadm)
	s.must(s.hosts["h1"].ImportImages(t.Context(), lab.PostgresImage))
	s.declare(lab.NewVersion, "")
	s.planrun("cluster apply")
	s.kubectl("", "patch", "node", postgresNode, "--patch", `{"spec": {"taints": null}}`)
	s.addVolumes(postgresNode, 4)
	s.write("orders.yaml", fmt.Sprintf(
		"{name: orders, database: orders, image: %q, storage: {size: 1Gi}, backup: {storage: {size: 1Gi}}}", lab.PostgresImage))
	old, fresh := database{s, "old"}, database{s, "fresh"}
	var dump string

	s.step("a first start that failed on a misspelt setting is made again in full", func() {
		fresh.run(1, "init postgres --set-string settings.max_conections=50 --fail-after 5s", `unrecognized configuration parameter "max_conections"`)
		fresh.run(0, "init postgres --set-string settings.max_connections=50")
		fresh.startClient()
		fresh.want("SELECT current_database(), current_setting('max_connections')", "orders|50")
	})
	s.step("a volume that the released template initialised keeps its rows", func() {
		s.must(os.CopyFS(filepath.Join(s.dir, "released/postgres"), os.DirFS("../../taskservs/postgres")))
		template, err := os.ReadFile("testdata/postgres/released-statefulset.yaml.j2")
		s.must(err)
		s.write("released/postgres/templates/statefulset.yaml.j2", string(template))
		old.run(0, "init ./released/postgres")
		old.startClient()
		old.sql(shopSchema)
		old.run(0, "update postgres")
		if reason := s.get("--namespace old pod orders-0", "{.status.initContainerStatuses[*].state.terminated.reason}"); reason != "Completed" {
			s.t.Fatalf("the new pod's init container is %q", reason)
		}
		old.awaitService()
		old.want(shopContents, beforeMigration)
	})
	s.step("restore undoes a migration that added a foreign key and a partition", func() {
		dump = regexp.MustCompile(`\w+\.dump`).FindString(old.run(0, "run backup postgres", "Wrote "))
		old.sql(shopMigration + setProperties)
		properties := old.sql(getProperties)
		old.kubectl("", "exec", "client", "--", "bash", "-c",
			`while [ ! -e /tmp/stop ]; do psql --command 'SELECT pg_sleep(600)'; done &>/dev/null &`)
		s.eventually("a client that reconnects at once", func() bool {
			return old.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == "1"
		})
		old.run(0, "run restore postgres --set restore_from="+dump)
		old.kubectl("", "exec", "client", "--", "touch", "/tmp/stop")
		old.want(shopContents, beforeMigration)
		old.want(getProperties, properties)
		old.want(`\connect planrun.replaced`+shopContents, afterMigration)
	})
	s.step("a dump is brought to a new server, as the manual says", func() {
		old.withDumpsPod(func() { old.kubectl("", "cp", "dumps:"+dump, "orders.dump") })
		content, err := os.ReadFile(filepath.Join(s.dir, "orders.dump"))
		s.must(err)
		s.write("cut.dump", string(content[:len(content)-20]))
		fresh.run(0, "run backup postgres")
		fresh.withDumpsPod(func() {
			fresh.kubectl("", "cp", "orders.dump", "dumps:orders.dump")
			fresh.kubectl("", "cp", "cut.dump", "dumps:cut.dump")
		})
		fresh.run(0, "run restore postgres --set restore_from=orders.dump")
		fresh.want(shopContents, beforeMigration)
	})
	s.step("a restore that fails changes nothing, and the next one works", func() {
		fresh.sql(shopMigration)
		fresh.run(1, "run restore postgres --set restore_from=cut.dump", "could not read from input file")
		fresh.want(shopContents, afterMigration)
		fresh.want(getDatabases, "orders planrun.replaced postgres")

		fresh.sql(`CREATE DATABASE "planrun.restoring"`) // as a killed restore leaves it
		fresh.run(0, "run restore postgres --set restore_from=orders.dump")
		fresh.want(shopContents, beforeMigration)
		fresh.want(getDatabases, "orders planrun.replaced postgres")
	})
}

func (d database) run(status int, line string, texts ...string) string {
	d.t.Helper()
	return d.exits(status, line+" --values orders.yaml --namespace "+d.namespace, texts...)
}

func (d database) kubectl(stdin string, args ...string) string {
	d.t.Helper()
	return d.site.kubectl(stdin, append([]string{"--namespace", d.namespace}, args...)...)
}

// sql runs statements from the client's pod, so through the Service and with the password.
func (d database) sql(statements string) string {
	d.t.Helper()
	return d.kubectl(statements, "exec", "--stdin", "client", "--", "psql", "--quiet", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1")
}

func (d database) want(query, want string) {
	d.t.Helper()
	if got := d.sql(query); got != want {
		d.t.Fatalf("%s\ngave\n%s\nwant\n%s", query, got, want)
	}
}

func (d database) startPod(name, manifest string) {
	d.t.Helper()
	d.kubectl(manifest, "apply", "--filename", "-")
	d.kubectl("", "wait", "--for=condition=Ready", "--timeout=3m", "pod/"+name)
}

func (d database) startClient() {
	d.t.Helper()
	d.startPod("client", postgresClient)
	d.awaitService()
}

// awaitService waits for the Service's route, which comes a moment after its pod is ready.
func (d database) awaitService() {
	d.t.Helper()
	d.eventually("the Service to answer", func() bool {
		return d.command(d.t.Context(), "kubectl", "--namespace", d.namespace, "exec", "client", "--", "pg_isready").Run() == nil
	})
}

// withDumpsPod runs the pod that the taskserv's manual gives for copying dumps.
func (d database) withDumpsPod(use func()) {
	d.t.Helper()
	manual, err := os.ReadFile("../../docs/catalogue/postgres.md")
	d.must(err)
	_, manifest, _ := strings.Cut(string(manual), "```yaml\n")
	manifest, _, _ = strings.Cut(manifest, "```")
	d.startPod("dumps", regexp.MustCompile(`image: .*`).ReplaceAllString(manifest, "image: "+lab.PostgresImage))
	use()
	d.kubectl("", "delete", "pod", "dumps")
}
