package firewall

import "kmaster/internal/salt/funcs"

// Functions lists the iptables and nftables execution functions.
func Functions() []funcs.Definition {
	old, nft := query{Table: "filter", Family: "ipv4", dialect: iptables{}}, query{Table: "filter", Family: "ipv4", dialect: nftables{}}
	define := func(name, order, summary string, create func() any) funcs.Definition {
		return funcs.Definition{Name: name, Summary: summary, Effect: funcs.ReadsHost, Order: order, New: create, LikeState: true, FalseSucceeds: true}
	}
	const ofRule, ofChain, toBuild = "table chain rule family", "table chain family", "table chain command position full family"
	return []funcs.Definition{
		define("iptables.version", "family", "Returns the version of iptables.", funcs.Defaults(versionFunc{old})),
		define("iptables.build_rule", toBuild, "Returns the options for a rule.", funcs.Defaults(buildRuleFunc{query: old})),
		define("iptables.check", ofRule, "Reports whether a chain has a rule.", funcs.Defaults(checkFunc{old})),
		define("iptables.check_chain", ofChain, "Reports whether a chain exists.", funcs.Defaults(checkChainFunc{old})),
		define("iptables.get_policy", ofChain, "Returns the policy of a chain.", funcs.Defaults(policyFunc{old})),
		define("iptables.get_rules", "family", "Returns the rules, by table and chain.", funcs.Defaults(rulesFunc{query: old})),
		define("iptables.get_saved_rules", "conf_file family", "Returns the saved rules, by table and chain.", funcs.Defaults(rulesFunc{old, true})),
		define("iptables.get_saved_policy", "table chain conf_file family", "Returns the saved policy of a chain.", funcs.Defaults(savedPolicyFunc{old})),

		define("nftables.version", "*", "Returns the version of nft.", funcs.Defaults(versionFunc{nft})),
		define("nftables.build_rule", toBuild, "Returns the text of a rule.", funcs.Defaults(buildRuleFunc{query: nft})),
		define("nftables.check", ofRule, "Tells whether a chain has a rule.", funcs.Defaults(checkFunc{nft})),
		define("nftables.check_chain", ofChain, "Tells whether a chain exists.", funcs.Defaults(checkChainFunc{nft})),
		define("nftables.check_table", "table family", "Tells whether a table exists.", funcs.Defaults(checkTableFunc{nft})),
		define("nftables.get_policy", ofChain, "Returns the policy of a chain.", funcs.Defaults(policyFunc{nft})),
		define("nftables.get_rule_handle", ofRule, "Returns the handle of a rule.", funcs.Defaults(handleFunc{nft})),
		define("nftables.get_rules", "family", "Returns the listing of each table.", funcs.Defaults(listingsFunc{nft})),
		define("nftables.get_rules_json", "family", "Returns the rules as nft describes them in JSON.", funcs.Defaults(rulesetFunc{nft})),
		define("nftables.get_saved_rules", "conf_file", "Returns the lines of the saved rules.", funcs.Defaults(savedLinesFunc{nft})),
		define("nftables.list_tables", "family", "Returns the tables.", funcs.Defaults(tablesFunc{nft})),
	}
}
