//go:build lab

package modules_test

import (
	"fmt"
	"strings"
	"testing"

	"kmaster/test/lab"
)

const allRules = `iptables -S; iptables -t nat -S; ip6tables -S; nft -s list table inet own 2>/dev/null || true; cat /etc/iptables/* /etc/nftables 2>/dev/null || true`

const iptablesRules = `
chain: {iptables.chain_present: [name: web]}
ssh: {iptables.append: [chain: web, jump: ACCEPT, match: state, connstate: 'NEW,ESTABLISHED', proto: tcp, dport: ssh, comment: it's "ours"]}
again: {iptables.append: [chain: web, jump: ACCEPT, connstate: 'ESTABLISHED,NEW', protocol: 6, dport: 22, comment: it's "ours"]}
two: {iptables.insert: [chain: web, position: 1, source: 'localhost,10.0.0.0/8', proto: udp, dports: [53, 123], jump: DROP]}
list: {iptables.append: [rules: [{name: a, chain: INPUT, jump: web}, {name: b, chain: INPUT, match: recent, name_: seen, set: null, rsource: True}]]}
nat: {iptables.append: [table: nat, chain: POSTROUTING, o: '!lo', destination: 192.0.2.1, jump: SNAT, to-source: 192.0.2.2]}
policy: {iptables.set_policy: [chain: FORWARD, policy: DROP, save: True]}
six: {iptables.insert: [family: ipv6, chain: INPUT, position: -1, source: '::1', jump: LOG, log-prefix: 'six: ', save: True]}`

const nftablesRules = `
table: {nftables.table_present: [name: own, family: inet]}
input: {nftables.chain_present: [family: inet, table: own, table_type: filter, hook: forward, priority: 0]}
web: {nftables.chain_present: [family: inet, table: own]}
ssh: {nftables.append: [family: inet, table: own, chain: web, match: state, connstate: 'new,established', proto: tcp, dport: ssh, counter: True, jump: accept]}
six: {nftables.insert: [family: inet, table: own, chain: web, source: '2001:db8:0::/32', proto: udp, jump: drop, comment: no way]}
jump: {nftables.append: [family: inet, table: own, chain: input, if: lo, jump: jump web]}
policy: {nftables.set_policy: [family: inet, table: own, chain: input, policy: drop, save: True]}`

const lastFails = "\nbad: {test.fail_without_changes: [order: last]}"

func TestFirewall(t *testing.T) {
	l := lab.New(t)
	n := bootWatchedNode(t, l, "iptables nftables", allRules)
	t.Run("iptables", func(t *testing.T) { iptablesStates(t, n) })
	t.Run("nftables", func(t *testing.T) { nftablesStates(t, n) })
	t.Run("a node that is cut off", func(t *testing.T) { firewallRescue(t, l, n) })
}

func iptablesStates(t *testing.T, n watchedNode) {
	n.Converges(t, iptablesRules, "changed changed ok changed changed changed changed changed")
	n.prints(t, `iptables -S web`, `-N web
		-A web -s 127.0.0.1/32 -p udp -m multiport --dports 53,123 -j DROP
		-A web -s 10.0.0.0/8 -p udp -m multiport --dports 53,123 -j DROP
		-A web -p tcp -m state --state NEW,ESTABLISHED -m tcp --dport 22 -m comment --comment "it\'s \"ours\"" -j ACCEPT`)
	n.answers(t, map[string]string{
		"iptables.check('filter', 'INPUT', '--jump web')": "True", "iptables.check('filter', 'INPUT', '-j none')": "False", "iptables.version()[0]": "v",
		"iptables.check_chain('filter', 'web')": "True", "iptables.get_policy(chain='FORWARD')": "DROP", "iptables.get_saved_policy(chain='FORWARD')": "DROP",
		"iptables.get_rules().nat.POSTROUTING.rules[0].jump[0]": "SNAT",
	})
	good := n.Run(t, allRules)
	n.prints(t, `iptables -F; iptables -t nat -F; ip6tables -F; iptables-restore /etc/iptables/rules.v4; ip6tables-restore /etc/iptables/rules.v6; `+allRules, good)

	n.Run(t, `iptables -D web 2; iptables -P FORWARD ACCEPT`)
	n.Converges(t, iptablesRules, "ok ok ok changed ok ok changed ok")
	for sls, want := range map[string]string{
		"iptables.append: [chain: web, dprot: 22]":                 "dprot",
		"iptables.append: [chain: web, jump: none]":                "none",
		"iptables.append: [chain: none, jump: DROP]":               "has no chain none",
		"iptables.insert: [chain: web, position: 9, jump: RETURN]": "has no rule at 9",
		"iptables.chain_absent: [name: web]":                       "leads to web",
	} {
		n.fails(t, "x: {"+sls+"}", "--dry-run", want)
	}

	const removal = `
jump: {iptables.delete: [chain: INPUT, jump: web]}
chain: {iptables.chain_absent: [name: web]}
nat: {iptables.flush: [table: nat]}
six: {iptables.delete: [family: ipv6, chain: INPUT, position: 1]}
policy: {iptables.set_policy: [chain: FORWARD, policy: ACCEPT, save: True]}`
	good = n.Run(t, allRules)
	n.apply(t, removal+lastFails, "--rollback", "changed changed changed changed changed failed changed changed changed changed")
	n.prints(t, allRules, good)
	n.Converges(t, removal, "changed changed changed changed changed")
	n.changes(t, "a: {iptables.flush: [chain: INPUT]}\nb: {iptables.append: [chain: INPUT, match: recent, name_: seen, set: null]}", "changed changed")
	n.Run(t, `iptables -F; rm -r /etc/iptables`)
}

func nftablesStates(t *testing.T, n watchedNode) {
	n.Converges(t, nftablesRules, "changed changed changed changed changed changed changed")
	n.prints(t, `nft -s list table inet own`, `table inet own {
		chain input { type filter hook forward priority filter; policy drop; iifname "lo" jump web }
		chain web { meta l4proto udp ip6 saddr 2001:db8::/32 drop comment "no way" ct state { established, new } counter tcp dport 22 accept } }`)
	n.answers(t, map[string]string{
		"nftables.check('own', 'input', 'iifname lo jump web', 'inet').result": "True", "nftables.check_table('none').result": "False",
		"nftables.get_policy('own', 'input', 'inet')": "drop", "nftables.list_tables('inet')[0].name": "own", "nftables.get_rules('inet') | length": "1",
		"nftables.get_rule_handle('own', 'input', 'iifname lo jump web', 'inet').handle | int > 0": "True",
	})
	good := n.Run(t, allRules)
	n.prints(t, `nft flush ruleset; nft -f /etc/nftables; `+allRules, good)
	n.Run(t, `nft flush chain inet own input`)
	n.Converges(t, nftablesRules, "ok ok ok ok ok changed ok")
	n.fails(t, "x: {nftables.append: [family: inet, table: own, chain: web, limit: 3, jump: drop]}", "", "no such argument")
	n.fails(t, "web: {nftables.chain_present: [family: inet, table: own, table_type: filter, hook: input, priority: 0]}", "", "cannot be changed")

	n.Run(t, `nft add set inet own known '{ type ipv4_addr; elements = { 10.0.0.1, 10.0.0.2, 10.0.0.3 }; }'`)
	n.Converges(t, "x: {nftables.append: [family: inet, table: own, chain: web, source: '@known', jump: accept]}", "changed")
	const removal = `
jump: {nftables.delete: [family: inet, table: own, chain: input, if: lo, jump: jump web]}
flush: {nftables.flush: [family: inet, table: own, chain: web, ignore_absence: True]}
web: {nftables.chain_absent: [family: inet, table: own]}
own: {nftables.table_absent: [family: inet]}`
	good = n.Run(t, allRules)
	n.apply(t, removal+lastFails, "--rollback", "changed changed changed changed failed changed")
	n.prints(t, allRules, good)
	n.Converges(t, removal, "changed changed changed changed")
	n.Run(t, `rm /etc/nftables`)
}

func firewallRescue(t *testing.T, l *lab.Lab, n watchedNode) {
	const admin = `kmaster --config /var/lib/kmaster/admin.yaml `
	master := l.Boot(t, "master")
	master.Install(t, l.Build(t, "kmaster"))
	master.Run(t, `systemd-run --unit kmaster kmaster serve --data-dir /var/lib/kmaster --listen "$1:4515"`, master.Address)
	master.Await(t, admin+`nodes`)
	n.Run(t, `systemd-run --unit agent -p Restart=always kminion run --master "$1:4515" --id n1 --token "$2"
		iptables -N DOCKER; iptables -A FORWARD -j DOCKER; iptables -A OUTPUT -p tcp --dport 9 -j DROP`, master.Address, strings.TrimSpace(master.Run(t, admin+`token create`)))
	master.Await(t, admin+`ping`)

	const cutOff = `
flush: {iptables.flush: []}
drop: {iptables.append: [chain: OUTPUT, proto: tcp, dport: 4515, jump: DROP]}
policy: {iptables.set_policy: [chain: INPUT, policy: DROP, save: True]}
own: {nftables.table_present: [family: inet]}
out: {nftables.chain_present: [family: inet, table: own, table_type: filter, hook: output, priority: 0]}
too: {nftables.append: [family: inet, table: own, chain: out, proto: tcp, dport: 4515, jump: drop]}
`
	const others = `iptables -N KUBE-%[1]d; iptables -I FORWARD -j KUBE-%[1]d; iptables -A KUBE-%[1]d -j ACCEPT`
	for i, c := range []struct{ name, more, meanwhile string }{
		{"by itself", "", ""},
		{"after a kill while it waits for a master", "", `until journalctl -u agent | grep "job ended" | grep -q "$1"; do sleep 0.1; done; systemctl kill -s KILL agent`},
		{"after a kill in the middle of the run", "slow: {cmd.run: [name: sleep 600]}", `systemctl kill -s KILL agent`},
	} {
		t.Run(c.name, func(t *testing.T) {
			before := n.Run(t, allRules)
			master.WriteFile(t, "/root/states/main.sls", cutOff+c.more, 0o600)
			job := strings.Fields(master.Run(t, admin+`apply main --states /root/states --detach --wait 2m --confirm-within 10s`))[0]
			n.Await(t, `nft list chain inet own out | grep 4515`)
			n.Run(t, fmt.Sprintf(others, i)+"\n"+c.meanwhile, job)
			master.Await(t, admin+`jobs show -o json "$1" | grep '"rolled-back"'`, job)
			n.prints(t, fmt.Sprintf(`iptables -D FORWARD -j KUBE-%[1]d; iptables -D KUBE-%[1]d -j ACCEPT; iptables -X KUBE-%[1]d; `, i)+allRules, before)
		})
	}

	t.Run("a missing rule is drift, and the rules of others are not", func(t *testing.T) {
		master.WriteFile(t, "/root/states/top.sls", "base: {'*': [main]}", 0o600)
		master.WriteFile(t, "/root/states/main.sls", "flush: {iptables.flush: [chain: INPUT]}\nrule: {iptables.append: [chain: INPUT, i: lo, jump: ACCEPT, save: True]}", 0o600)
		master.Run(t, admin+`apply --states /root/states --yes`)
		n.Run(t, fmt.Sprintf(others, 9))
		n.Run(t, `systemctl restart agent`) // which checks at its start
		master.Await(t, admin+`drift --exit-code`)
		n.Run(t, `iptables -F INPUT; systemctl restart agent`)
		master.Await(t, `{ `+admin+`drift || true; } | grep iptables.append`)
	})
}
