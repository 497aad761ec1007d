//go:build lab

package modules_test

import "testing"

func TestRabbitMQ(t *testing.T) {
	n := bootDatabaseNode(t, "rabbitmq", "rabbitmq-server", "guest: rabbitmq_user.absent")
	n.watchArguments(t, "rabbitmqctl")
	n.helpers = `ctl() { runuser -u rabbitmq -- /usr/sbin/rabbitmqctl -q "$@"; }`
	n.catalogue = `ctl export_definitions -; cat /etc/rabbitmq/enabled_plugins 2>/dev/null || true`
	const sls = `
vhost: {rabbitmq_vhost.present: [name: "a $HOME's \"é\""]}
app: {rabbitmq_user.present: [password: "s3cret $'é", tags: monitoring management, perms: ["a $HOME's \"é\"": ['^a$|\$b', '-x', '']]]}
policy: {rabbitmq_policy.present: [vhost: "a $HOME's \"é\"", pattern: '^q\.', definition: '{"max-length": 5, "expires": 1000000}', priority: 2, apply_to: queues]}`
	n.Converges(t, sls, "changed")
	n.prints(t, `ctl list_user_permissions app --no-table-headers; ctl authenticate_user app "s3cret \$'é" >/dev/null`, `a $HOME's "é" ^a$|\$b -x`)
	n.sh(t, `v="a \$HOME's \"é\""; ctl change_password app other; ctl set_user_tags app; ctl set_permissions -p "$v" app . . .
		ctl set_policy -p "$v" policy . '{"max-length": 5}'`)
	n.Converges(t, sls, "ok changed changed")
	n.Converges(t, `
app: {rabbitmq_user.present: [force: True]}
rabbitmq_shovel_management: rabbitmq_plugin.enabled
rabbitmq_shovel: rabbitmq_plugin.enabled`, "changed changed ok")
	n.answers(t, map[string]string{
		"rabbitmq.list_users().app | sort": "['management', 'monitoring']", "rabbitmq.list_vhosts() | length": "2", "rabbitmq.vhost_exists('/')": "True",
		"rabbitmq.user_exists('guest')": "False", "rabbitmq.plugin_is_enabled('rabbitmq_shovel')": "True", "rabbitmq.list_policies()": "{}",
		"rabbitmq.list_user_permissions('app').values() | map(attribute='write') | list": "['-x']", "rabbitmq.check_password('app', 'other')": "False",
	})
	n.refuses(t, "app: {rabbitmq_user.present: [perms: [nowhere: [a, b, c]]]}", "does not exist")
	n.refuses(t, "nothing: rabbitmq_plugin.enabled", "not installed")
	n.Converges(t, `
policy: {rabbitmq_policy.absent: [vhost: "a $HOME's \"é\""]}
vhost: {rabbitmq_vhost.absent: [name: "a $HOME's \"é\""]}
app: rabbitmq_user.absent
rabbitmq_shovel: rabbitmq_plugin.disabled
rabbitmq_shovel_management: rabbitmq_plugin.disabled`, "changed changed changed changed ok")
	n.sh(t, "ctl stop_app")
	n.refuses(t, "a: rabbitmq_user.absent", "cannot be reached")
	n.sh(t, "systemctl stop rabbitmq-server")
	n.refuses(t, "a: rabbitmq_vhost.absent", "cannot be reached")
}
