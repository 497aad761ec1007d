// Package rabbitmq has the states and functions for RabbitMQ. They work through rabbitmqctl and rabbitmq-plugins.
package rabbitmq

import "kmaster/minion/state"

// Definitions lists the rabbitmq_* functions.
func Definitions() []state.Definition {
	definitions := []state.Definition{
		{Name: "rabbitmq_user.present", Summary: "Keeps a RabbitMQ user, with its password, tags and permissions.", New: func() state.Function { return &userPresent{} }},
		{Name: "rabbitmq_user.absent", Summary: "Deletes a RabbitMQ user.", New: func() state.Function { return &userAbsent{} }},
		{Name: "rabbitmq_vhost.present", Summary: "Keeps a virtual host.", New: func() state.Function { return &vhost{wanted: true} }},
		{Name: "rabbitmq_vhost.absent", Summary: "Deletes a virtual host, with its queues.", New: func() state.Function { return &vhost{} }},
		{Name: "rabbitmq_policy.present", Summary: "Keeps a policy for queues or exchanges.",
			New: func() state.Function { return &policyPresent{policyAbsent: policyAbsent{Vhost: "/"}} }},
		{Name: "rabbitmq_policy.absent", Summary: "Deletes a policy.", New: func() state.Function { return &policyAbsent{Vhost: "/"} }},
		{Name: "rabbitmq_plugin.enabled", Summary: "Enables a RabbitMQ plugin, and those that it needs.", New: func() state.Function { return &pluginState{wanted: true} }},
		{Name: "rabbitmq_plugin.disabled", Summary: "Disables a RabbitMQ plugin, and those that need it.", New: func() state.Function { return &pluginState{} }},
	}
	for i := range definitions {
		definitions[i].NeverPruned = true // a virtual host's name may look like a path
	}
	return definitions
}
