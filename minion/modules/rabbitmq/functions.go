package rabbitmq

import (
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/tool"
)

// Functions lists the rabbitmq.* execution functions.
func Functions() []funcs.Definition {
	lists := func(of listing) func() any { return funcs.Defaults(listFunc{of: of}) }
	has := func(of listing) func() any { return funcs.Defaults(existsFunc{of: of}) }
	definitions := []funcs.Definition{
		{Name: "rabbitmq.list_users", Summary: "Returns the users, each with its tags.", New: lists(listUsers)},
		{Name: "rabbitmq.user_exists", Summary: "Tells whether a user exists.", New: has(listUsers)},
		{Name: "rabbitmq.list_vhosts", Summary: "Returns the names of the virtual hosts.", New: lists(listVhosts)},
		{Name: "rabbitmq.vhost_exists", Summary: "Tells whether a virtual host exists.", New: has(listVhosts)},
		{Name: "rabbitmq.list_available_plugins", Summary: "Returns the names of the installed plugins.", New: lists(listPlugins(false))},
		{Name: "rabbitmq.list_enabled_plugins", Summary: "Returns the names of the enabled plugins.", New: lists(listPlugins(true))},
		{Name: "rabbitmq.plugin_is_enabled", Summary: "Tells whether a plugin is enabled.", New: has(listPlugins(true))},
		{Name: "rabbitmq.status", Summary: "Returns what rabbitmqctl status prints.", New: lists(printed("status"))},
		{Name: "rabbitmq.cluster_status", Summary: "Returns what rabbitmqctl cluster_status prints.", New: lists(printed("cluster_status"))},
		{Name: "rabbitmq.list_permissions", Summary: "Returns each user's permissions in a virtual host.", New: funcs.Defaults(vhostPermissionsFunc{})},
		{Name: "rabbitmq.list_user_permissions", Summary: "Returns a user's permissions in each virtual host.", New: funcs.Defaults(userPermissionsFunc{})},
		{Name: "rabbitmq.list_policies", Summary: "Returns the policies of a virtual host, under its name.", New: funcs.Defaults(policiesFunc{Vhost: "/"})},
		{Name: "rabbitmq.policy_exists", Summary: "Tells whether a virtual host has a policy.", New: funcs.Defaults(policyExistsFunc{})},
		{Name: "rabbitmq.check_password", Summary: "Tells whether a user has a password.", New: funcs.Defaults(checkPasswordFunc{})},
	}
	for i := range definitions {
		d := &definitions[i]
		d.Effect, d.LikeState, d.Needs = funcs.ReadsHost, true, lackingProgram
	}
	return definitions
}

func lackingProgram(_, _ *value.Dict) string {
	if tool.Require(control) != nil {
		return control
	}
	return ""
}

func (c client) open(env *hostfunc.Env) broker { return broker{c, env.Host.View()} }
