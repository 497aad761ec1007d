package firewall

import (
	"context"

	"kmaster/minion/state"
	"kmaster/minion/system/netfilter"
)

// tableState is nftables.table_present and nftables.table_absent.
type tableState struct {
	Name   string `arg:"name" doc:"The table."`
	Family string `arg:"family" doc:"ipv4, ipv6, inet, arp, bridge or netdev."`

	present bool
}

func (s *tableState) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	found, err := (&place{s.Name, s.Family, nftables{}}).read(ctx, env.Host.View)
	if err != nil {
		return state.Plan{}, err
	}
	table := "table " + found.Family + " " + found.Name
	if s.present {
		create := func(t *netfilter.Table) error { t.Exists = true; return nil }
		return planEdit(ctx, env, found, create, saving{}, "Create the "+table, "The "+table+" exists")
	}
	remove := func(t *netfilter.Table) error { *t = netfilter.Table{ID: t.ID}; return nil }
	return planEdit(ctx, env, found, remove, saving{}, "Delete the "+table, "There is no "+table)
}
