package mysql

import (
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// byName is the arguments that say how a function reaches the server. They have no position.
const byName = " * connection_host connection_port connection_unix_socket connection_user connection_pass connection_db connection_charset " +
	"connection_default_file connection_default_group"

// Functions lists the mysql.* execution functions.
func Functions() []funcs.Definition {
	shows := func(query string, shape func(resultSet) value.Value) func() any {
		return funcs.Defaults(showFunc{query: query, shape: shape})
	}
	definitions := []funcs.Definition{
		{Name: "mysql.version", Summary: "Returns the server's version.", New: shows("SELECT VERSION()", firstField), Recorded: true},
		{Name: "mysql.status", Summary: "Returns the server's counters by their names.", New: shows("SHOW STATUS", byFirstColumn)},
		{Name: "mysql.showvariables", Summary: "Returns a session's variables.", New: shows("SHOW VARIABLES", allRows), Private: true},
		{Name: "mysql.showglobal", Summary: "Returns the server's variables.", New: shows("SHOW GLOBAL VARIABLES", allRows), Private: true},
		{Name: "mysql.db_list", Summary: "Returns the names of the databases.", New: shows("SHOW DATABASES", firstColumn)},
		{Name: "mysql.user_list", Summary: "Returns the User and Host of each account.", New: shows("SELECT User, Host FROM mysql.user", allRows)},
		{Name: "mysql.db_exists", Summary: "Tells whether a database exists.", New: funcs.Defaults(databaseFunc{onlyExistence: true}), Order: "name"},
		{Name: "mysql.db_get", Summary: "Returns a database's character set and collation.", New: funcs.Defaults(databaseFunc{}), Order: "name"},
		{Name: "mysql.db_tables", Summary: "Returns the names of a database's tables, or False if there is no such database.", New: funcs.Defaults(tablesFunc{}), Order: "name"},
		{Name: "mysql.user_exists", Summary: "Tells whether an account exists, and logs in as given.",
			New:   funcs.Defaults(userExistsFunc{accountFunc: accountFunc{Host: localhost}}),
			Order: "user host password password_hash passwordless unix_socket password_column", NoEffect: map[string]string{"password_column": noColumn}},
		{Name: "mysql.user_grants", Summary: "Returns an account's GRANT statements without its password, or False if there is no such account.",
			New: funcs.Defaults(userGrantsFunc{accountFunc{Host: localhost}}), Order: "user host"},
		{Name: "mysql.grant_exists", Summary: "Tells whether an account has privileges.", New: funcs.Defaults(grantExistsFunc{grant: defaultGrant}),
			Order: "grant database user host grant_option escape"},
		{Name: "mysql.query", Summary: "Runs an SQL statement, and returns its rows or how many it has changed.", New: funcs.Defaults(queryFunc{}),
			Order: "database query", Effect: funcs.RunsCommand},
	}
	for i := range definitions {
		d := &definitions[i]
		d.NeedsTree, d.LikeState, d.Order, d.Needs = true, true, d.Order+byName, lackingClient
		if d.Effect != funcs.RunsCommand {
			d.Effect = funcs.ReadsHost
		}
	}
	return definitions
}

func lackingClient(_, _ *value.Dict) string {
	if findClient() == "" {
		return "mysql"
	}
	return ""
}

// answer asks the server for a function.
func (c connection) answer(env *hostfunc.Env, ask func(*server) (value.Value, error)) (value.Value, error) {
	s, err := c.open(env.Host.View(), env.Grains, env.Pillar)
	if err != nil {
		return nil, err
	}
	return ask(s)
}
