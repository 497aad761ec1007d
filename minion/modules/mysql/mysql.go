// Package mysql has the states and functions for MySQL and MariaDB. They work through the client, mariadb or mysql.
package mysql

import (
	"kmaster/internal/salt/arguments"
	"kmaster/minion/state"
)

// Definitions lists the mysql_* functions.
func Definitions() []state.Definition {
	definitions := []state.Definition{
		{Name: "mysql_database.present", Summary: "Keeps a MySQL or MariaDB database.", New: func() state.Function { return &databasePresent{} }},
		{Name: "mysql_database.absent", Summary: "Drops a MySQL or MariaDB database.", New: func() state.Function { return &databaseAbsent{} }},
		{Name: "mysql_user.present", Summary: "Keeps a MySQL or MariaDB account, and how it logs in.",
			New:      func() state.Function { return &userPresent{userAbsent: userAbsent{Host: localhost}} },
			NoEffect: map[string]string{"password_column": noColumn}},
		{Name: "mysql_user.absent", Summary: "Drops a MySQL or MariaDB account.", New: func() state.Function { return &userAbsent{Host: localhost} }},
		{Name: "mysql_grants.present", Summary: "Grants privileges to a MySQL or MariaDB account.",
			New: func() state.Function { return &grantsPresent{grantsAbsent: grantsAbsent{grant: defaultGrant}} }},
		{Name: "mysql_grants.absent", Summary: "Revokes privileges from a MySQL or MariaDB account.",
			New: func() state.Function { return &grantsAbsent{grant: defaultGrant} }},
		{Name: "mysql_query.run", Summary: "Runs SQL statements.", Traits: state.Traits{Kind: state.Acts},
			New: func() state.Function { return &queryRun{query: defaultQuery} }, Unsupported: []string{"grain", "key"}},
		{Name: "mysql_query.run_file", Summary: "Runs the SQL statements of a file.", Traits: state.Traits{Kind: state.Acts},
			New: func() state.Function { return &queryRunFile{query: defaultQuery} }, Unsupported: []string{"grain", "key"}},
	}
	for i := range definitions {
		d := &definitions[i]
		d.IgnoresUnknown, d.NeverPruned, d.ReadsOnlyCredentials = true, true, d.Kind != state.Acts
		d.Unsupported = append(d.Unsupported, "connection_conv")
		d.Roles = map[string]state.Role{"connection_pass": state.Password}
		for argument, role := range map[string]state.Role{"password_hash": state.Password, "query_file": state.InputURL, "user": 0} {
			if arguments.Takes(d.New(), argument) {
				d.Roles[argument] = role
			}
		}
	}
	return definitions
}

const noColumn = "The server says where it keeps passwords."
