package mysql_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFaultyArgumentsAreRefusedBeforeTheServerIsAsked(t *testing.T) {
	for state, want := range map[string]string{
		"mysql_user.present: []":                                                              "give one of password and password_hash",
		"mysql_user.present: [unix_socket: True, host: '%']":                                  "needs the host localhost",
		"mysql_user.present: [unix_socket: True, password: a]":                                "only one of them",
		"mysql_user.present: [password: a, auth_plugin: pam]":                                 "cannot be compared",
		"mysql_database.absent: [name: mysql]":                                                "the server needs",
		"mysql_database.present: [collate: a b]":                                              "only letters",
		"mysql_grants.present: [grant: select, database: shop, user: a]":                      "want db.table",
		"mysql_grants.present: [grant: 'select; drop', database: a.*, user: a]":               "with commas between",
		"mysql_grants.present: [grant: select, database: a b.*, user: a, escape: False]":      "two names as in SQL",
		"mysql_grants.present: [grant: select, database: a.*, user: a, ssl_option: [TLS: 1]]": "with the keys SSL",
		"mysql_query.run: [database: a, query: b, output: grain]":                             "a grain is not supported",
		"mysql_query.run: [database: a, query: b, client_flags: [compress]]":                  "compress is not supported",
	} {
		node := statetest.New(t, "x: {"+state+"}")
		node.Program("mariadb", "touch $DIR/asked")
		node.Refuses(want)
	}
}

func TestTheArgumentsWinOverTheSettingsAndThoseOverAnOptionFile(t *testing.T) {
	for arguments, want := range map[string]string{
		"": "--host=localhost --socket=/s --user=pillar [a#b]",
		"connection_user: own, connection_pass: p":           "--host=localhost --socket=/s --user=own [p]",
		"connection_default_file: $DIR/my.cnf":               "--host=localhost --socket=/s --user=file [a#b]",
		"connection_default_group: extra":                    "--host=db.invalid --port=3306 --socket=/s --user=pillar [a#b]",
		"connection_default_file: $DIR/none.cnf":             "connection_default_file",
		"connection_default_file: $DIR/endless.cnf":          "includes itself",
		"connection_default_file: '', connection_port: 3307": "--port=3307 --protocol=tcp []",
	} {
		node := statetest.New(t, "x: {mysql_database.absent: ["+arguments+"]}")
		node.Job.Pillar.Set("mysql.user", "pillar")
		node.Job.Pillar.Set("mysql.default_file", node.Expand("$DIR/my.cnf"))
		node.Seed(map[string]string{
			"my.cnf":      node.Expand("0600 \ufeff[client]\r\nuser = file # remark\r\npassword = \"a#b\"\r\nport=3306\r\nforce\r\n[mysqld]\r\nuser=mysql\r\n!include $DIR/more.cnf"),
			"more.cnf":    "0600 [client]\nhost=localhost\nsocket=/s\n[extra]\nhost=db.invalid",
			"endless.cnf": node.Expand("0600 !include $DIR/endless.cnf"),
		})
		node.Program("mariadb", `shift 7; echo "ERROR 2002 (HY000): $* [$MYSQL_PWD]" >&2; exit 1`)
		node.Refuses(want)
	}
}
