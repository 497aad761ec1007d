//go:build lab

package modules_test

import "testing"

func TestPostgres(t *testing.T) {
	n := bootDatabaseNode(t, "postgres", "postgresql", "first: postgres_user.present")
	n.watchArguments(t, "psql")
	n.helpers = `sql() { setpriv --reuid postgres --regid postgres --init-groups /usr/lib/postgresql/*/bin/psql -XAtq -v ON_ERROR_STOP=1 -d "$1" -c "$2"; }
		login() { PGPASSWORD=$2 /usr/lib/postgresql/*/bin/psql -XAtw -h 127.0.0.1 -U "$1" -d postgres -c "SELECT 'in'" 2>/dev/null || echo out; }`
	n.catalogue = `pg_lsclusters; sql postgres 'SELECT * FROM pg_authid ORDER BY 1; SELECT * FROM pg_auth_members ORDER BY 1;
		SELECT datname, datdba, datacl, dattablespace FROM pg_database ORDER BY 1; SELECT * FROM pg_tablespace ORDER BY 1'
		sql shop 'SELECT * FROM pg_namespace ORDER BY 1; SELECT * FROM pg_extension ORDER BY 1;
			SELECT relname, relowner, relacl FROM pg_class WHERE oid > 16000 ORDER BY 1' 2>/dev/null || true`
	for _, step := range []struct {
		name string
		run  func(*testing.T, databaseNode)
	}{
		{"objects", postgresObjects}, {"passwords", postgresPasswords}, {"privileges", postgresPrivileges}, {"functions", postgresFunctions},
		{"names", postgresNames}, {"refusals", postgresRefusals}, {"removal", postgresRemoval}, {"clusters", postgresClusters}, {"stopped", postgresStopped},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(t, n) })
	}
}

func postgresObjects(t *testing.T, n databaseNode) {
	const sls = `
readers: postgres_group.present
app: {postgres_user.present: [password: s3cret, createdb: True, groups: readers, valid_until: '2099-01-01 12:00']}
again: {postgres_user.present: [name: app, password: s3cret, groups: [readers]]}
fast: {postgres_tablespace.present: [directory: /var/lib/fast/, owner: app, options: {seq_page_cost: 1.5}]}
shop: {postgres_database.present: [owner: app, encoding: utf-8, tablespace: fast]}
sales: {postgres_schema.present: [dbname: shop, owner: app]}
hstore: {postgres_extension.present: [maintenance_db: shop, schema: sales, ext_version: '1.7']}
plpgsql: {postgres_language.present: [maintenance_db: shop]}
own: {postgres_privileges.present: [name: app, object_name: shop, object_type: database, privileges: [ALL]]}
use: {postgres_privileges.present: [name: readers, object_name: sales, object_type: schema, privileges: [usage], maintenance_db: shop]}
closed: {postgres_privileges.absent: [name: PUBLIC, object_name: shop, object_type: database, privileges: [ALL]]}`
	n.sh(t, "install -d -o postgres /var/lib/fast")
	n.Converges(t, sls, "changed changed ok changed changed changed changed ok ok changed changed")
	n.prints(t, `login app s3cret; sql shop "SELECT datacl FROM pg_database WHERE datname = 'shop'; SELECT extversion FROM pg_extension WHERE extname = 'hstore'"`,
		"in {app=CTc/app} 1.7")
	n.sh(t, `sql shop "ALTER ROLE app NOCREATEDB PASSWORD 'other' VALID UNTIL 'infinity'; REVOKE readers FROM app; ALTER TABLESPACE fast RESET (seq_page_cost);
		ALTER DATABASE shop OWNER TO first; ALTER SCHEMA sales OWNER TO first; ALTER EXTENSION hstore SET SCHEMA public; DROP EXTENSION plpgsql;
		GRANT CONNECT ON DATABASE shop TO PUBLIC"`)
	n.Converges(t, sls, "ok changed ok changed changed changed changed changed ok ok changed")
	n.Converges(t, `
hstore: {postgres_extension.present: [maintenance_db: shop, ext_version: '1.8']}
plain: {postgres_database.present: [template: template0, encoding: SQL_ASCII, lc_collate: C, lc_ctype: C]}
inner: {postgres_schema.present: [dbname: plain]}`, "changed changed unknown")
	n.sh(t, `sql plain "CREATE TABLE inner_t (id serial); CREATE SEQUENCE free; CREATE VIEW v AS SELECT 1; CREATE FUNCTION f() RETURNS int RETURN 1"`)
	n.Converges(t, "plain: {postgres_database.present: [owner: first, owner_recurse: True, tablespace: fast]}", "changed")
	n.prints(t, `sql plain "SELECT relowner::regrole FROM pg_class WHERE oid > 16000 UNION SELECT proowner::regrole FROM pg_proc WHERE oid > 16000"`, "first")
}

func postgresPasswords(t *testing.T, n databaseNode) {
	n.Converges(t, `
old: {postgres_user.present: [password: s3cret, encrypted: md5]}
wide: {postgres_user.present: [password: "s3cret \u2168\u00a0'\\"]}
once: {postgres_user.present: [default_password: s3cret]}
admin: {postgres_user.present: [password: s3cret, createroles: True]}`, "changed")
	n.prints(t, `sql postgres "SELECT rolpassword = 'md5' || md5('s3' || 'cretold') FROM pg_authid WHERE rolname = 'old'"; login wide "$(printf 's3cret IX \047\134')"`, "t in")
	n.sh(t, `sql postgres "ALTER ROLE once PASSWORD 'mine'"`)
	n.Converges(t, `
kept: {postgres_user.present: [name: old, password: s3cret]}
old: {postgres_user.present: [password: s3cret, encrypted: scram-sha-256]}
wide: {postgres_user.present: [password: False]}
once: {postgres_user.present: [default_password: s3cret]}`, "ok changed changed ok")
	n.prints(t, `login old s3cret; login wide "$(printf 's3cret IX \047\134')"; login once mine`, "in out in")

	n.pillar(t, "{postgres.host: 127.0.0.1, postgres.port: 5432, postgres.user: admin, postgres.pass: s3cret}")
	defer n.pillar(t, noSettings)
	n.write(t, "hosted: {postgres_user.present: [password: s3cret, refresh_password: True]}")
	n.run(t, "", "changed")
	n.prints(t, "login hosted s3cret", "in")
	n.refuses(t, "hosted: {postgres_user.present: [password: s3cret]}", "refresh_password")
	n.refuses(t, "x: {postgres_user.absent: [db_password: not-s3cret]}", "password authentication failed")
}

func postgresPrivileges(t *testing.T, n databaseNode) {
	n.sh(t, `sql shop "CREATE TABLE sales.a (id serial); CREATE TABLE sales.b (); CREATE FUNCTION sales.f(int) RETURNS int RETURN 1"`)
	const (
		in    = ", maintenance_db: shop, prepend: sales]}\n"
		every = "every: {postgres_privileges.present: [name: readers, object_name: ALL, object_type: table, privileges: [SELECT]" + in
	)
	n.Converges(t, every+
		"one: {postgres_privileges.present: [name: old, object_name: a, object_type: table, privileges: [ALL], grant_option: True"+in+
		"sequence: {postgres_privileges.present: [name: old, object_name: a_id_seq, object_type: sequence, privileges: [usage, select]"+in+
		"function: {postgres_privileges.present: [name: old, object_name: f(integer), object_type: function, privileges: [EXECUTE]"+in+
		"group: {postgres_privileges.present: [name: old, object_name: readers, object_type: group, grant_option: True]}", "changed")
	const probe = `sql shop "SELECT has_table_privilege('old', 'sales.a', 'UPDATE'), has_table_privilege('readers', 'sales.b', 'SELECT'),
		pg_has_role('old', 'readers', 'MEMBER'), (SELECT proacl::text LIKE '%old=X%' FROM pg_proc WHERE proname = 'f')"`
	n.prints(t, probe, "t|t|t|t")
	n.sh(t, `sql shop "CREATE TABLE sales.c ()"`)
	n.Converges(t, every, "changed")
	n.Converges(t, "every: {postgres_privileges.absent: [name: readers, object_name: ALL, object_type: table, privileges: [ALL]"+in+
		"one: {postgres_privileges.absent: [name: old, object_name: a, object_type: table, privileges: [UPDATE]"+in+
		"function: {postgres_privileges.absent: [name: old, object_name: f, object_type: function, privileges: [ALL]"+in+
		"group: {postgres_privileges.absent: [name: old, object_name: readers, object_type: group]}", "changed")
	n.prints(t, probe, "f|f|f|f")
}

func postgresFunctions(t *testing.T, n databaseNode) {
	n.answers(t, map[string]string{
		"postgres.db_exists('shop')": "True", "postgres.db_exists('Shop')": "False", "postgres.db_list().shop.Owner": "app",
		"postgres.user_exists('app')": "True", "postgres.role_get('app').groups": "['readers']", "postgres.role_get('none')": "None",
		"postgres.user_list().app['can create databases']": "True", "postgres.version()[:2].isdigit()": "True",
		"postgres.tablespace_list().fast.Location": "/var/lib/fast", "postgres.schema_get('shop', 'sales').owner": "app",
		"postgres.schema_exists('shop', 'x')": "False", "postgres.language_list('shop').sql": "sql",
		"postgres.get_installed_extension('hstore', maintenance_db='shop').schema_name":                             "sales",
		"postgres.is_available_extension('hstore')":                                                                 "True",
		"postgres.privileges_list('sales', 'schema', maintenance_db='shop').readers":                                "{'USAGE': False}",
		"postgres.privileges_list('readers', 'group')":                                                              "{'app': False}",
		"postgres.has_privileges('old', 'a', 'table', 'SELECT,INSERT', True, 'sales', 'shop')":                      "True",
		"postgres.psql_query('SELECT a FROM (VALUES (NULL), ($$-$$), ($$a,b$$), ($$$$)) t (a);')":                   "[{'a': ''}, {'a': '-'}, {'a': 'a,b'}, {'a': ''}]",
		"postgres.cluster_list(True).values() | map(attribute='port') | list":                                       "[5432]",
		"postgres.psql_query('INSERT INTO sales.a DEFAULT VALUES RETURNING id', maintenance_db='shop', write=True)": "[{'id': '1'}]",
	})
}

func postgresNames(t *testing.T, n databaseNode) {
	const name = `"O'Neil \"jr\"; a\\b :x é=1"`
	n.Converges(t, `
role: {postgres_user.present: [name: `+name+`, password: s3cret]}
db: {postgres_database.present: [name: `+name+`, owner: `+name+`]}
schema: {postgres_schema.present: [name: `+name+`, dbname: `+name+`]}
grant: {postgres_privileges.present: [name: `+name+`, object_name: `+name+`, object_type: schema, privileges: [ALL], maintenance_db: `+name+`]}`, "changed")
	n.prints(t, `sql postgres "SELECT datname FROM pg_database WHERE datname = pg_get_userbyid(datdba) AND oid > 16000"`, `O'Neil "jr"; a\b :x é=1`)
	n.Converges(t, "db: {postgres_database.absent: [name: "+name+"]}\nrole: {postgres_user.absent: [name: "+name+"]}", "changed")
}

func postgresRefusals(t *testing.T, n databaseNode) {
	n.refuses(t, `
a: {postgres_database.present: [owner: nobody]}
b: {postgres_user.present: [groups: nobody]}
c: {postgres_schema.present: [dbname: nowhere]}
d: {postgres_tablespace.present: [directory: /nowhere]}
e: {postgres_privileges.present: [name: app, object_name: nothing, object_type: table, privileges: [ALL]]}`, "does not exist")
	n.refuses(t, `
shop: {postgres_database.present: [encoding: LATIN1]}
fast: {postgres_tablespace.present: [directory: /srv]}`, "cannot be")
	n.refuses(t, "nothing: postgres_extension.present", "no files")
	n.refuses(t, "hstore: {postgres_extension.present: [maintenance_db: shop, ext_version: '1.7']}", "no update leads")
	n.sh(t, `sql shop "CREATE TABLE kept (h sales.hstore)"`)
	n.write(t, "hstore: {postgres_extension.absent: [maintenance_db: shop]}\napp: postgres_user.absent")
	n.run(t, "", "failed")
}

func postgresRemoval(t *testing.T, n databaseNode) {
	n.Converges(t, `
hstore: {postgres_extension.absent: [maintenance_db: shop, cascade: True]}
plpgsql: {postgres_language.absent: [maintenance_db: shop]}
inner: {postgres_schema.absent: [dbname: plain]}`, "changed")
	n.sh(t, `systemd-run -q --uid postgres psql shop -c 'SELECT pg_sleep(1000)'`)
	n.Await(t, "cd /\n"+n.helpers+"\n"+`sql postgres "SELECT query FROM pg_stat_activity WHERE datname = 'shop'" | grep pg_sleep`)
	n.Converges(t, `
shop: postgres_database.absent
plain: postgres_database.absent
sales: {postgres_schema.absent: [dbname: shop]}
fast: postgres_tablespace.absent
app: postgres_user.absent
readers: postgres_group.absent`, "changed changed ok changed changed changed")
}

func postgresClusters(t *testing.T, n databaseNode) {
	version := n.sh(t, "printf %s $(ls /usr/lib/postgresql)")
	n.pillar(t, "postgres.bins_dir: /usr/lib/postgresql/"+version+"/bin")
	n.Converges(t, `
second: {postgres_cluster.present: [version: `+version+`, port: 5440, locale: C, encoding: UTF8, data_checksums: True, datadir: /var/lib/second]}
/var/lib/postgresql/own: {postgres_initdb.present: [password: s3cret, locale: C]}`, "changed")
	n.Converges(t, "postgresql@"+version+"-second: service.running\nthere: {postgres_user.present: [db_port: 5440]}", "changed unknown")
	n.prints(t, `PGPORT=5440 sql postgres 'SHOW data_checksums'; echo 'SELECT length(rolpassword) > 0 AS has FROM pg_authid WHERE oid = 10' |
		runuser -u postgres -- /usr/lib/postgresql/*/bin/postgres --single -D /var/lib/postgresql/own 2>&1 | grep -o 'has = "t"'`, `on has = "t"`)
	n.refuses(t, "second: {postgres_cluster.present: [version: "+version+", port: 5441]}", "has the port 5440")
	n.Converges(t, "second: {postgres_cluster.absent: [version: "+version+"]}", "changed")
}

func postgresStopped(t *testing.T, n databaseNode) {
	n.sh(t, "systemctl stop postgresql 'postgresql@*'")
	n.refuses(t, `
a: postgres_user.absent
b: postgres_database.absent
c: {postgres_schema.absent: [dbname: shop]}
d: postgres_extension.absent
e: {postgres_privileges.absent: [object_name: a, object_type: table, privileges: [ALL]]}`, "cannot be reached")
}
