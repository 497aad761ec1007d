// Package postgres has the states and functions for PostgreSQL. They work through psql.
package postgres

import (
	"kmaster/internal/salt/arguments"
	"kmaster/minion/state"
)

// Definitions lists the postgres_* functions.
func Definitions() []state.Definition {
	const looksFirst = "The state looks before it acts."
	definitions := []state.Definition{
		{Name: "postgres_user.present", Summary: "Keeps a PostgreSQL role that can log in.", New: func() state.Function { return &userPresent{} }},
		{Name: "postgres_user.absent", Summary: "Drops a PostgreSQL role.", New: func() state.Function { return &roleAbsent{} }},
		{Name: "postgres_group.present", Summary: "Keeps a PostgreSQL role that cannot log in.", New: func() state.Function { return &rolePresent{} }},
		{Name: "postgres_group.absent", Summary: "Drops a PostgreSQL role.", New: func() state.Function { return &roleAbsent{} }},
		{Name: "postgres_database.present", Summary: "Keeps a PostgreSQL database.", New: func() state.Function { return &databasePresent{} }},
		{Name: "postgres_database.absent", Summary: "Ends the sessions of a PostgreSQL database, and drops it.",
			New: func() state.Function { return &databaseAbsent{} }},
		{Name: "postgres_schema.present", Summary: "Keeps a schema in a PostgreSQL database.", New: func() state.Function { return &schemaPresent{} }},
		{Name: "postgres_schema.absent", Summary: "Drops an empty schema.", New: func() state.Function { return &schemaAbsent{} }},
		{Name: "postgres_extension.present", Summary: "Keeps an extension in a PostgreSQL database.",
			New: func() state.Function { return &extensionPresent{} }, NoEffect: map[string]string{"if_not_exists": looksFirst}},
		{Name: "postgres_extension.absent", Summary: "Drops an extension.",
			New: func() state.Function { return &extensionAbsent{} }, NoEffect: map[string]string{"if_exists": looksFirst}},
		{Name: "postgres_language.present", Summary: "Keeps a procedural language in a PostgreSQL database.",
			New: func() state.Function { return &language{wanted: true} }},
		{Name: "postgres_language.absent", Summary: "Drops a procedural language.", New: func() state.Function { return &language{} }},
		{Name: "postgres_tablespace.present", Summary: "Keeps a PostgreSQL tablespace.", New: func() state.Function { return &tablespacePresent{} }},
		{Name: "postgres_tablespace.absent", Summary: "Drops an empty tablespace.", New: func() state.Function { return &tablespaceAbsent{} }},
		{Name: "postgres_privileges.present", Summary: "Grants privileges on an object, or membership of a group, to a PostgreSQL role.",
			New: func() state.Function {
				return &privilegesPresent{privileges: privileges{access: access{Schema: "public"}}}
			}},
		{Name: "postgres_privileges.absent", Summary: "Revokes privileges or a membership from a PostgreSQL role.",
			New: func() state.Function { return &privilegesAbsent{privileges{access: access{Schema: "public"}}} }},
		{Name: "postgres_cluster.present", Summary: "Creates a PostgreSQL cluster with Debian's pg_createcluster.",
			New: func() state.Function { return &clusterPresent{} }},
		{Name: "postgres_cluster.absent", Summary: "Stops a PostgreSQL cluster, and deletes it with its data.",
			New: func() state.Function { return &clusterAbsent{} }},
		{Name: "postgres_initdb.present", Summary: "Makes a PostgreSQL data folder with initdb.",
			New: func() state.Function { return &initdb{Auth: "password", Encoding: "UTF8", RunAs: superuser} }},
	}
	roles := map[string]state.Role{"db_password": state.Password, "default_password": state.Password}
	for i := range definitions {
		d := &definitions[i]
		d.NeverPruned, d.Roles = true, map[string]state.Role{}
		for argument, role := range roles {
			if arguments.Takes(d.New(), argument) {
				d.Roles[argument] = role
			}
		}
	}
	return definitions
}
