package firewall_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestRulesAreBuiltFromSaltsArguments(t *testing.T) {
	statetest.New(t, "").Answers(map[string]string{
		"iptables.build_rule(jump='ACCEPT', dport=22, proto='tcp', connstate='NEW', match='state')":     "-p tcp -m state --state NEW --dport 22 --jump ACCEPT",
		"iptables.build_rule(protocol='tcp', dports=['!80', 443], source='not 10.0.0.1', j='DROP')":     "-p tcp -m multiport ! --dports 80,443 ! --source 10.0.0.1 -j DROP",
		"iptables.build_rule(target='LOG', comment='a b', syn=None, **{'log-prefix': 'x '})":            `-m comment --comment "a b" --syn --jump LOG --log-prefix "x "`,
		"iptables.build_rule(**{'match-set': ['a src', '!b dst']})":                                     "-m set --match-set a src -m set ! --match-set b dst",
		"iptables.build_rule(chain='INPUT', command='I', position=3, full=True, family='ipv6', i='lo')": "ip6tables --wait -t filter -I INPUT 3 -i lo",
		"nftables.build_rule(proto='tcp', dport='1:9', connstate='NEW', jump='ACCEPT').rule":            "ct state { new } tcp dport { 1-9 } accept",
		"nftables.build_rule(family='inet', proto='udp', source='::1', jump='drop').rule":               "meta l4proto udp ip6 saddr ::1 drop",
		"nftables.build_rule(jump='snat', **{'to-source': '10.0.0.1'}).rule":                            "snat to 10.0.0.1",
	})
}

func TestSavedRulesAreRead(t *testing.T) {
	node := statetest.New(t, "")
	node.Seed(map[string]string{"rules": "0644 *filter\r\n:INPUT DROP [1:2]\r\n-A INPUT ! -s 10.0.0.0/8 -p tcp -m tcp --dport 22 -m comment --comment \"a b\" -j ACCEPT\r\nCOMMIT\r\n"})
	node.Answers(map[string]string{
		"iptables.get_saved_policy('filter', 'INPUT', '$DIR/rules')":                        "DROP",
		"iptables.get_saved_rules('$DIR/rules').filter.INPUT.rules[0].source[0]":            "! 10.0.0.0/8",
		"iptables.get_saved_rules('$DIR/rules').filter.INPUT.rules_comment['a b'].match[1]": "comment",
	})
}

func TestBadArgumentsAreRefusedBeforeAnyProgramRuns(t *testing.T) {
	for sls, want := range map[string]string{
		"iptables.append: [jump: ACCEPT]":                        "chain: this argument is required",
		"iptables.append: [chain: INPUT, family: inet]":          "want ipv4 or ipv6",
		"iptables.insert: [chain: INPUT, position: last]":        "position: want a whole number",
		"iptables.append: [chain: INPUT, save: rules]":           "save",
		"iptables.append: [rules: [a]]":                          "want a list of mappings",
		"iptables.set_policy: [chain: INPUT, policy: REJECT]":    "want ACCEPT or DROP",
		"nftables.chain_present: [hook: input]":                  "give all of",
		"nftables.table_present: [name: 'a; flush the ruleset']": "is not the name",
	} {
		statetest.New(t, "x: {"+sls+"}").Refuses(want)
	}
}

func TestOptionsThatLookLikeOtherArgumentsAreNoSlips(t *testing.T) {
	for _, option := range []string{"match", "mark", "mask", "tname", "name_", "rsource"} {
		statetest.New(t, "x: {iptables.append: ["+option+": a]}").Refuses("chain: this argument is required")
	}
}
