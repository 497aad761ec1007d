//go:build lab

package modules_test

import (
	"strings"
	"testing"
)

func TestMySQL(t *testing.T) {
	n := bootDatabaseNode(t, "mysql", "mariadb-server", "first: mysql_database.present")
	n.watchArguments(t, "mariadb")
	n.helpers = `sql() { /usr/bin/mariadb -NBr --default-character-set=utf8mb4 -e "$1"; }
		login() { /usr/bin/mariadb -NB -u "$1" --password="$2" -e "SELECT 'in'" 2>/dev/null || echo out; }`
	n.catalogue = `sql 'SELECT * FROM mysql.global_priv; SELECT * FROM mysql.db; SELECT * FROM mysql.tables_priv; SELECT * FROM information_schema.SCHEMATA ORDER BY 2'`
	for _, step := range []struct {
		name string
		run  func(*testing.T, databaseNode)
	}{
		{"objects", mysqlObjects}, {"queries", mysqlQueries}, {"grants", mysqlGrants}, {"passwords", mysqlPasswords}, {"functions", mysqlFunctions},
		{"names", mysqlNames}, {"connections", mysqlConnections}, {"removal", mysqlRemoval}, {"stopped", mysqlStopped},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(t, n) })
	}
}

func mysqlObjects(t *testing.T, n databaseNode) {
	const sls = `
my_shop: {mysql_database.present: [character_set: utf8, collate: utf8_bin]}
app: {mysql_user.present: [password: s3cret]}
again: {mysql_user.present: [name: app, password: s3cret]}
rights: {mysql_grants.present: [grant: 'select, insert,create view', database: my_shop.*, user: app]}
fewer: {mysql_grants.present: [grant: select, database: my_shop.*, user: app]}
global: {mysql_grants.present: [grant: 'replication client,process', database: '*.*', user: app]}`
	n.Converges(t, sls, "changed changed ok changed ok changed")
	n.prints(t, `login app s3cret; sql 'SELECT Db, Insert_priv FROM mysql.db WHERE User = "app"'`, `in my\_shop Y`)
	n.sh(t, `sql 'ALTER DATABASE my_shop CHARACTER SET latin1; SET PASSWORD FOR app@localhost = PASSWORD("other");
		UPDATE mysql.db SET Insert_priv = "N"; FLUSH PRIVILEGES'`)
	n.Converges(t, sls, "changed changed ok changed ok ok")
	n.refuses(t, "x: {mysql_database.present: [character_set: utf9]}", "utf9")
}

func mysqlQueries(t *testing.T, n databaseNode) {
	n.WriteFile(t, "/root/states/schema.sql", "\ufeff-- a; comment\r\nCREATE TABLE t (a int, b text);\r\nDELIMITER //\r\n"+
		"CREATE PROCEDURE p() BEGIN INSERT INTO t VALUES (1, 'x;<y>'); INSERT INTO t VALUES (2, NULL); END//\r\n", 0o600)
	n.Converges(t, `
schema: {mysql_query.run_file: [database: my_shop, query_file: 'salt://schema.sql', output: /root/schema.out, overwrite: False]}
rows: {mysql_query.run: [database: my_shop, query: 'CALL p(); SELECT * FROM t', output: /root/rows.out, overwrite: False]}`, "changed")
	n.prints(t, "cat /root/rows.out; stat -c %a /root/rows.out", "a:1 b:x;<y> a:2 b:None 600")
	n.write(t, `x: {mysql_query.run: [database: my_shop, query: "CREATE USER x WRONG BY 's3cret'"]}`)
	n.run(t, "", "failed")
	n.refuses(t, "x: {mysql_query.run: [database: nowhere, query: SELECT 1]}", "does not exist")
}

func mysqlGrants(t *testing.T, n databaseNode) {
	n.sh(t, `sql 'CREATE USER bob; GRANT SELECT ON my_shop.* TO bob'`)
	shown := func(want string) {
		t.Helper()
		n.prints(t, "sql 'SHOW GRANTS FOR bob' | sed 's/ TO [^ ]*//' | tr -d '`' | LC_ALL=C sort", want)
	}
	n.Converges(t, strings.ReplaceAll(`
unescaped: {mysql_grants.present: [grant: update, database: my_shop.*, BOB]}
columns: {mysql_grants.present: [grant: 'select (a, B), delete', database: my_shop.t, BOB]}
pattern: {mysql_grants.present: [grant: ALL, database: '`+"`my\\_%%`"+`.*', escape: False, grant_option: True, BOB, ssl_option: [SSL: True, SUBJECT: /CN=o'b]]}`,
		"BOB", "user: bob, host: '%'"), "changed")
	shown(`GRANT ALL PRIVILEGES ON my\_%.* WITH GRANT OPTION GRANT SELECT (a, b), DELETE ON my_shop.t GRANT SELECT, UPDATE ON my_shop.* ` +
		`GRANT USAGE ON *.* REQUIRE SUBJECT '/CN=o''b'`)
	n.prints(t, `sql 'SELECT x509_subject FROM mysql.user WHERE User = "bob"'`, "/CN=o'b")
	n.Converges(t, strings.ReplaceAll(`
only: {mysql_grants.present: [grant: 'insert, select', database: my_shop.*, revoke_first: True, BOB, ssl_option: [SSL: True]]}
columns: {mysql_grants.absent: [grant: 'select (a), update', database: my_shop.t, BOB]}
pattern: {mysql_grants.absent: [grant: all privileges, database: '`+"`my\\_%`"+`.*', escape: False, grant_option: True, BOB]}
nobody: {mysql_grants.absent: [grant: select, database: my_shop.*, user: nobody]}`, "BOB", "user: bob, host: '%'"), "changed changed changed ok")
	shown("GRANT SELECT (b), DELETE ON my_shop.t GRANT SELECT, INSERT ON my_shop.* GRANT USAGE ON *.* REQUIRE SSL")
	n.Converges(t, "table: {mysql_grants.absent: [grant: all, database: my_shop.t, user: bob, host: '%']}", "changed")
	n.refuses(t, `
a: {mysql_grants.present: [grant: select, database: my_shop.*, user: nobody]}
b: {mysql_grants.present: [grant: select, database: my_shop.nothing, user: app]}`, "does not exist")
	n.refuses(t, "a: {mysql_grants.present: [grant: fly, database: my_shop.*, user: app]}", "no privilege FLY")
}

func mysqlPasswords(t *testing.T, n databaseNode) {
	n.sh(t, `sql "INSTALL SONAME 'auth_ed25519'"`)
	n.Converges(t, `
hashed: {mysql_user.present: [password_hash: '*2470C0C06DEE42FD1618BB99005ADCA2EC9D1E19']}
curve: {mysql_user.present: [password: s3cret, auth_plugin: ed25519]}
open: {mysql_user.present: [allow_passwordless: True]}
daemon: {mysql_user.present: [unix_socket: True]}`, "changed")
	n.prints(t, `login hashed password; login curve s3cret; login open ''; login daemon ''; runuser -u daemon -- mariadb -NBe 'SELECT 1'`, "in in in out 1")
	n.Converges(t, `
hashed: {mysql_user.present: [allow_passwordless: True]}
curve: {mysql_user.present: [password: s3cret2]}
open: {mysql_user.present: [unix_socket: True]}
daemon: {mysql_user.present: [password: s3cret]}`, "changed")
	n.prints(t, `login hashed ''; login curve s3cret2; login open ''; login daemon s3cret; sql 'SELECT plugin FROM mysql.user WHERE User = "curve"'`, "in in out in ed25519")
}

func mysqlFunctions(t *testing.T, n databaseNode) {
	n.answers(t, map[string]string{
		"mysql.db_list() | select('match', 'my_') | list": "['my_shop']", "mysql.db_exists('my_shop')": "True", "mysql.db_exists('my_sho_')": "False",
		"mysql.db_get('my_shop')": "{'character_set': 'utf8mb3', 'collate': 'utf8mb3_bin'}", "mysql.db_tables('my_shop')": "['t']", "mysql.db_tables('x')": "False",
		"mysql.user_exists('app', password='other')": "False", "mysql.user_exists('bob', '%')": "True", "mysql.version().count('MariaDB')": "1",
		"mysql.user_list() | selectattr('User', 'eq', 'bob') | list": "[{'User': 'bob', 'Host': '%'}]", "mysql.status().Uptime.isdigit()": "True",
		"mysql.user_grants('app')[0]":                                      "GRANT PROCESS, BINLOG MONITOR ON *.* TO `app`@`localhost`",
		"mysql.grant_exists('select', 'my_shop.*', 'app')":                 "True",
		"mysql.grant_exists('drop', 'my_shop.*', 'app')":                   "False",
		"mysql.query('my_shop', 'SELECT * FROM t;').results":               "[['1', 'x;<y>'], ['2', None]]",
		"mysql.query('my_shop', 'DELETE FROM t LIMIT 0')['rows affected']": "0",
	})
}

func mysqlNames(t *testing.T, n databaseNode) {
	const name = "\"O'Neil `jr`; a\\\\g é"
	n.sh(t, `sql "SET GLOBAL sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'"`)
	defer n.sh(t, "sql 'SET GLOBAL sql_mode = DEFAULT'")
	n.Converges(t, `
db: {mysql_database.present: [name: `+name+`"]}
user: {mysql_user.present: [name: `+name+`", password: 's3cret''\']}
grant: {mysql_grants.present: [grant: select, database: `+name+`.*", user: `+name+`"]}`, "changed")
	n.prints(t, `sql 'SHOW DATABASES' | grep Neil; sql 'SELECT User FROM mysql.db' | grep Neil`, "O'Neil `jr`; a\\g é O'Neil `jr`; a\\g é")
	n.Converges(t, "db: {mysql_database.absent: [name: "+name+"\"]}\nuser: {mysql_user.absent: [name: "+name+"\"]}", "changed")
}

func mysqlConnections(t *testing.T, n databaseNode) {
	n.WriteFile(t, "/root/admin.cnf", "[client]\nuser = admin\npassword = 's3cret #1'\n", 0o600)
	n.Converges(t, `
admin: {mysql_user.present: [password: 's3cret #1']}
all: {mysql_grants.present: [grant: all privileges, database: '*.*', user: admin, grant_option: True]}
by_file: {mysql_database.present: [connection_default_file: /root/admin.cnf]}`, "changed changed unknown")
	n.pillar(t, "{mysql.host: 127.0.0.1, mysql.port: 3306, mysql.user: admin, mysql.pass: 's3cret #1'}")
	defer n.pillar(t, noSettings)
	n.Converges(t, "by_file: mysql_database.absent", "changed")
	n.Converges(t, "admin: {mysql_user.present: [password: s3cret2]}", "changed")
}

func mysqlRemoval(t *testing.T, n databaseNode) {
	n.refuses(t, "app: {mysql_user.absent: [connection_user: admin, connection_pass: not-s3cret]}", "Access denied")
	n.Converges(t, "my_shop: mysql_database.absent\napp: mysql_user.absent\nbob: {mysql_user.absent: [host: '%']}", "changed")
}

func mysqlStopped(t *testing.T, n databaseNode) {
	n.sh(t, "systemctl stop mariadb")
	n.refuses(t, "a: mysql_user.absent\nb: mysql_database.absent\nc: {mysql_grants.absent: [grant: all, database: a.*, user: a]}", "cannot be reached")
	n.write(t, "mariadb: service.running\nlate: mysql_database.present")
	n.run(t, "--dry-run", "changed unknown")
}
