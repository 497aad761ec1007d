package firewall

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/netfilter"
)

// dialect is what differs between iptables and nftables.
type dialect interface {
	// table checks the arguments family and table.
	table(family, name string) (netfilter.ID, error)
	// words turns a state's arguments into a rule.
	words(id netfilter.ID, options *value.Dict) ([]string, error)
	// same reports whether two printed rules count as one.
	same(a, b string) bool
	// index returns where in a chain the rule at a position is, or -1.
	index(c *netfilter.Chain, position int) int
	// policy spells a policy as the program does.
	policy(name string) string
	// savedFile is where the rules are saved by default.
	savedFile(view host.View, grains *value.Dict, id netfilter.ID) (string, error)
}

// place is the arguments that choose a table.
type place struct {
	Table  string `arg:"table" doc:"The table."`
	Family string `arg:"family" doc:"ipv4 or ipv6; nftables also has inet, arp, bridge and netdev."`

	dialect dialect
}

func placeIn(d dialect) place { return place{Table: "filter", Family: "ipv4", dialect: d} }

var plainName = regexp.MustCompile(`^[\w.][\w.:+/@-]*$`)

func checkName(argument, name string) error {
	if !plainName.MatchString(name) {
		return arguments.Invalid(argument, "%q is not the name of a table or a chain", name)
	}
	return nil
}

// predicted is the key of the fact that has the tables as a dry run would have left them.
type predicted struct{}

type tables = map[netfilter.ID]*netfilter.Table

func requireLive(view host.View, program string) error {
	if view.Staged() {
		return host.ErrStaged
	}
	return tool.Require(program)
}

// readTable returns a table that the caller must not change.
func readTable(ctx context.Context, view host.View, id netfilter.ID) (*netfilter.Table, error) {
	if err := requireLive(view, id.Program); err != nil {
		return nil, err
	}
	if t := (*host.Accumulator[tables](view, predicted{}))[id]; t != nil {
		return t, nil
	}
	return netfilter.Read(ctx, id)
}

func (p *place) read(ctx context.Context, view host.View) (*netfilter.Table, error) {
	id, err := p.dialect.table(p.Family, p.Table)
	if err != nil {
		return nil, err
	}
	return readTable(ctx, view, id)
}

func requireChain(t *netfilter.Table, name string) (*netfilter.Chain, error) {
	if c := t.Chain(name); c != nil {
		return c, nil
	} else if !t.Exists {
		return nil, missingTable(t)
	}
	return nil, state.Missing("%s has no chain %s", t, name)
}

func missingTable(t *netfilter.Table) error {
	return state.Missing("the table %s %s does not exist; create it with nftables.table_present", t.Family, t.Name)
}

// edit brings a table to what a state declares. It also serves to ask whether the saved rules have that.
type edit func(t *netfilter.Table) error

// planEdit proposes the transaction that an edit comes to, and then the saving of the rules.
func planEdit(ctx context.Context, env *state.Env, found *netfilter.Table, change edit, save saving, todo, done string) (state.Plan, error) {
	wanted := found.Clone()
	if err := change(wanted); err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Comment: done}
	if difference := netfilter.Between(found, wanted); !difference.IsEmpty() {
		plan = state.Plan{Comment: todo, Changes: describe(difference)}
		env.Host.Act(transaction(env.Host.View, found, wanted, difference))
	}
	if plan.Changes != nil && env.UnknownEffects != "" {
		plan.Unsure = env.UnknownEffects + " may change the firewall"
	}
	return plan, save.plan(ctx, env, &plan, wanted, change)
}

func transaction(view host.View, found, wanted *netfilter.Table, change netfilter.Change) host.Action {
	predictions := host.Accumulator[tables](view, predicted{})
	return host.Action{
		Predict: func(facts host.Facts) {
			if *predictions == nil {
				*predictions = tables{}
			}
			(*predictions)[wanted.ID] = wanted
			facts.Assume(changedInRun{wanted.Program}, true)
		},
		Undo: func(context.Context, *host.Live) ([]host.Inverse, error) {
			recorded, _ := json.Marshal(change) // plain data cannot fail
			return []host.Inverse{{Kind: host.FirewallTable, Name: found.String(), Was: string(recorded)}}, change.CheckRevertible()
		},
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			if err := netfilter.Apply(ctx, found, wanted); err != nil {
				return host.Outcome{Unchanged: ctx.Err() == nil}, err
			}
			live.Assume(changedInRun{wanted.Program}, true)
			return host.Outcome{}, nil
		},
	}
}

// maxListed bounds the rules in a report, since a flush may remove many thousands.
const maxListed = 100

func describe(change netfilter.Change) report.Changes {
	lists := map[string][]any{}
	list := func(key string, words ...string) { lists[key] = append(lists[key], strings.Join(words, " ")) }
	changes := report.Changes{}
	if change.Created {
		list("added", "table", change.Table.Family, change.Table.Name)
	} else if change.Deleted {
		list("removed", "table", change.Table.Family, change.Table.Name)
	}
	for _, c := range change.Chains {
		switch {
		case c.Created:
			list("added", "chain", c.Name)
		case c.Deleted:
			list("removed", "chain", c.Name)
		case c.OldPolicy != c.NewPolicy:
			changes["policy"] = map[string]any{"old": c.OldPolicy, "new": c.NewPolicy}
		}
		for _, rule := range c.Added {
			list("added", c.Name, rule)
		}
		for _, i := range c.Removed {
			list("removed", c.Name, c.Before[i])
		}
	}
	for key, items := range lists {
		if more := len(items) - maxListed; more > 0 {
			items = append(items[:maxListed], fmt.Sprintf("and %d more", more))
		}
		changes[key] = items
	}
	return changes
}
