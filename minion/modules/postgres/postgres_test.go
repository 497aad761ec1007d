package postgres_test

import (
	"strings"
	"testing"

	"kmaster/test/statetest"
)

func TestFaultyArgumentsAreRefusedBeforeTheServerIsAsked(t *testing.T) {
	for state, want := range map[string]string{
		"postgres_user.present: [name: " + strings.Repeat("é", 32) + "]":                        "up to 63 bytes",
		`postgres_database.absent: [name: "a\nb"]`:                                              "line break",
		"postgres_database.present: [name: '']":                                                 "empty",
		"postgres_user.present: [password: a, encrypted: False]":                                "stores no password unencrypted",
		"postgres_user.present: [encrypted: sha1]":                                              "want md5",
		"postgres_user.present: [password: True]":                                               "False for no password",
		"postgres_privileges.present: [object_name: a, object_type: view]":                      "want group or one of",
		"postgres_privileges.present: [object_name: a, object_type: table]":                     "a table takes ALL",
		"postgres_privileges.absent: [object_name: a, object_type: schema, privileges: SELECT]": "USAGE, CREATE",
		"postgres_privileges.absent: [object_name: a, object_type: group, privileges: ALL]":     "a group has no privileges",
		"postgres_extension.absent: [cascade: True, restrict: True]":                            "only one of",
		"postgres_tablespace.present: [directory: data]":                                        "absolute",
		"postgres_cluster.absent: [version: --all]":                                             "dash",
	} {
		node := statetest.New(t, "x: {"+state+"}")
		node.Program("psql", "touch $DIR/asked")
		node.Refuses(want)
	}
}

func TestAServerThatDoesNotAnswerIsAFailure(t *testing.T) {
	node := statetest.New(t, "x: postgres_database.absent")
	for key, text := range map[string]string{"postgres.host": "db.invalid", "postgres.user": "admin", "postgres.pass": "secret"} {
		node.Job.Pillar.Set(key, text)
	}
	node.Program("psql", `case "$*" in *secret*) exit 1;; esac; echo "psql: error: $PGUSER $PGHOST $PGDATABASE ${#PGPASSWORD}" >&2; exit 2`)
	node.Refuses("cannot be reached: admin db.invalid postgres 6")
	node.Answers(map[string]string{"postgres.db_exists('x', user='other')": "error: cannot be reached: other db.invalid"})
}
