package account

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the user and group execution functions.
func Functions() []funcs.Definition {
	define := func(name, summary string, create func() any, unsupported ...string) funcs.Definition {
		return funcs.Definition{Name: name, Summary: summary, Effect: funcs.ReadsHost, Recorded: true, New: create, Unsupported: unsupported}
	}
	return []funcs.Definition{
		define("user.info", "Describes a user.", funcs.Defaults(userInfoFunc{}), "root"),
		define("user.list_users", "Lists the names of the users.", funcs.Defaults(listUsersFunc{}), "root"),
		define("user.list_groups", "Lists the groups of a user.", funcs.Defaults(listGroupsFunc{})),
		define("user.primary_group", "Returns the name of a user's primary group.", funcs.Defaults(primaryGroupFunc{})),
		define("group.info", "Describes a group.", funcs.Defaults(groupInfoFunc{}), "root"),
	}
}
