// Package firewall has the iptables and nftables modules.
package firewall

import (
	"slices"

	"kmaster/minion/state"
)

// Definitions lists the iptables and nftables state functions.
func Definitions() []state.Definition {
	return slices.Concat(definitions("iptables", iptables{}), definitions("nftables", nftables{}), []state.Definition{
		{Name: "iptables.chain_present", Summary: "Creates a chain.", Traits: noText,
			New: func() state.Function { return &chainPresent{place: placeIn(iptables{})} }},
		{Name: "iptables.flush", Summary: "Deletes all rules of a chain or a table.", Traits: flushes,
			New: func() state.Function { return &flush{place: placeIn(iptables{})} }},
		{Name: "nftables.chain_present", Summary: "Creates a chain, which a hook may lead to.", Traits: noText,
			New: func() state.Function { return &hookedChainPresent{place: placeIn(nftables{})} }},
		{Name: "nftables.flush", Summary: "Deletes all rules of a chain or a table.", Traits: flushes,
			New: func() state.Function { return &nftFlush{flush: flush{place: placeIn(nftables{})}} }},
		{Name: "nftables.table_present", Summary: "Creates a table.", Traits: noText,
			New: func() state.Function { return &tableState{Family: "ipv4", present: true} }},
		{Name: "nftables.table_absent", Summary: "Deletes a table, with all that is in it.", Traits: noText,
			New: func() state.Function { return &tableState{Family: "ipv4"} }},
	})
}

// The saved rules are never pruned, since many states share the file.
var (
	noText = state.Traits{Writing: state.NoText, NeverPruned: true}
	// The states after a flush fill the chain again, so rules in it are no drift.
	flushes = state.Traits{Writing: state.NoText, NeverPruned: true, Kind: state.Acts}
	// In a rule these names mean an address, a verdict and an option of a match.
	ofRule = state.Traits{NeverPruned: true, Roles: map[string]state.Role{"source": state.Switch, "target": state.Switch, "mode": state.Switch}}
)

// definitions returns the functions that are alike in both modules.
func definitions(module string, d dialect) []state.Definition {
	rule := func(verb verb) func() state.Function {
		return func() state.Function { return &ruleState{place: placeIn(d), verb: verb} }
	}
	return []state.Definition{
		{Name: module + ".append", Summary: "Adds a rule at the end of a chain that lacks it. Further arguments make up the rule.", Traits: ofRule, New: rule(appendRule)},
		{Name: module + ".insert", Summary: "Inserts a rule into a chain that lacks it. Further arguments make up the rule.", Traits: ofRule, New: rule(insertRule)},
		{Name: module + ".delete", Summary: "Deletes a rule from a chain. Further arguments make up the rule.", Traits: ofRule, New: rule(deleteRule)},
		{Name: module + ".chain_absent", Summary: "Deletes a chain, with its rules.", Traits: noText,
			New: func() state.Function { return &chainAbsent{place: placeIn(d)} }},
		{Name: module + ".set_policy", Summary: "Sets what becomes of a packet that no rule of a chain decides.", Traits: noText,
			New: func() state.Function { return &setPolicy{place: placeIn(d)} }},
	}
}
