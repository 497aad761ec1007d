package rabbitmq_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFaultyArgumentsAreRefusedBeforeTheBrokerIsAsked(t *testing.T) {
	for state, want := range map[string]string{
		"rabbitmq_user.present: [password: 'a ']":                  "white space",
		"rabbitmq_user.present: [perms: [/: [a, b]]]":              "three patterns",
		"rabbitmq_user.absent: [name: --help]":                     "dash",
		"rabbitmq_policy.present: [pattern: a, definition: '[1]']": "a JSON object",
		"rabbitmq_policy.present: [pattern: a, definition: {}]":    "not empty",
	} {
		node := statetest.New(t, "x: {"+state+"}")
		node.Program("rabbitmqctl", "touch $DIR/asked")
		node.Refuses(want)
	}
}

func TestADryRunFollowsThePluginsThatOthersNeed(t *testing.T) {
	node := statetest.New(t, `
a: rabbitmq_plugin.enabled
needed: {rabbitmq_plugin.enabled: [name: c]}
b: rabbitmq_plugin.disabled
needing: {rabbitmq_plugin.disabled: [name: a]}
unneeded: {rabbitmq_plugin.disabled: [name: c]}`)
	node.Program("rabbitmq-plugins", `echo '{"plugins": [{"name": "a", "enabled": "not_enabled", "dependencies": ["b", "cowboy"]},
		{"name": "b", "enabled": "not_enabled", "dependencies": ["c"]}, {"name": "c", "enabled": "not_enabled", "dependencies": []}]}'`)
	node.DryRun("changed a", "ok needed", "changed b", "ok needing", "ok unneeded")
}
