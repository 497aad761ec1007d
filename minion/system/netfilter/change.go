package netfilter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Change is what one transaction does to a table, in a form that can be taken back from any later state of it.
type Change struct {
	Table   ID            `json:"table"`
	Created bool          `json:"created,omitempty"`
	Deleted bool          `json:"deleted,omitempty"`
	Objects []string      `json:"objects,omitempty"` // of a deleted table
	Chains  []ChainChange `json:"chains,omitempty"`
}

// ChainChange is the part of a Change that concerns one chain.
type ChainChange struct {
	Name      string   `json:"name"`
	Created   bool     `json:"created,omitempty"`
	Deleted   bool     `json:"deleted,omitempty"`
	Header    []string `json:"header,omitempty"` // of a deleted chain
	OldPolicy string   `json:"old_policy,omitempty"`
	NewPolicy string   `json:"new_policy,omitempty"`
	Added     []string `json:"added,omitempty"`   // rules of which the chain had no copy
	Removed   []int    `json:"removed,omitempty"` // indexes in Before
	Before    []string `json:"before,omitempty"`  // all its rules, if any is removed: the neighbours tell where that belongs
}

// Between compares a table with a changed Clone of it.
func Between(from, to *Table) Change {
	change := Change{Table: from.ID, Created: !from.Exists && to.Exists, Deleted: from.Exists && !to.Exists}
	if change.Deleted {
		change.Objects = from.Objects
	}
	before, after := from.chainsByName(), to.chainsByName()
	for _, c := range from.Chains {
		change.add(c, after[c.Name])
	}
	for _, c := range to.Chains {
		if before[c.Name] == nil {
			change.add(nil, c)
		}
	}
	return change
}

func (c *Change) add(from, to *Chain) {
	change := ChainChange{Name: cmp.Or(from, to).Name, Created: from == nil, Deleted: to == nil}
	if from != nil {
		change.OldPolicy, change.Removed = from.Policy, from.gone(to)
		for i := 0; i < len(from.Rules) && len(change.Removed) > 0; i++ {
			change.Before = append(change.Before, from.Rules[i].Text)
		}
	}
	if to == nil {
		change.Header = from.Header
	} else {
		change.NewPolicy = to.Policy
		for _, i := range to.gone(from) {
			change.Added = append(change.Added, to.Rules[i].Text)
		}
	}
	if change.Created || change.Deleted || from.Hook() != to.Hook() || change.OldPolicy != change.NewPolicy || len(change.Added)+len(change.Removed) > 0 {
		c.Chains = append(c.Chains, change)
	}
}

// IsEmpty reports whether nothing changes.
func (c Change) IsEmpty() bool { return !c.Created && !c.Deleted && len(c.Chains) == 0 }

// CheckRevertible fails if the change removes a rule that nft lists in a form which it cannot load.
func (c Change) CheckRevertible() error {
	for _, chain := range c.Chains {
		for _, i := range chain.Removed {
			if rule := " " + chain.Before[i]; c.Table.Program == NFT && (strings.Contains(rule, " xt match ") || strings.Contains(rule, " xt target ")) {
				return fmt.Errorf("the chain %s has a rule of iptables, which nft could not put back", chain.Name)
			}
		}
	}
	return nil
}

// Revert takes changes of one table back, in one transaction, and keeps what other programs have done since. It makes no
// difference whether a change was never made, or has been taken back before. kept tells of the chains and tables that
// the changes made, and that others have come to use.
func Revert(ctx context.Context, changes []Change) (kept []string, err error) {
	const attempts = 3 // another program may change the table between the reading and the transaction
	for range attempts {
		var found *Table
		if found, err = Read(ctx, changes[0].Table); err != nil {
			return nil, err
		}
		restored := found.Clone()
		if kept = restored.revert(changes); Between(found, restored).IsEmpty() {
			return kept, nil
		}
		err = Apply(ctx, found, restored)
		if _, refused := errors.AsType[*Refusal](err); !refused {
			break
		}
	}
	return kept, err
}

func (t *Table) revert(changes []Change) (kept []string) {
	for _, change := range slices.Backward(changes) {
		if change.Deleted {
			t.Exists = true
			t.restoreObjects(change.Objects)
		}
		for _, chain := range change.Chains {
			t.revertChain(chain)
		}
		for _, chain := range change.Chains {
			switch c := t.Chain(chain.Name); {
			case !chain.Created || c == nil:
			case len(c.Rules) > 0 || t.Caller(c.Name) != nil:
				kept = append(kept, "the chain "+c.Name)
			default:
				t.RemoveChain(c.Name)
			}
		}
		if change.Created {
			if t.Exists = len(t.Chains)+len(t.Objects) > 0; t.Exists {
				kept = append(kept, "the table")
			}
		}
	}
	return kept
}

func (t *Table) restoreObjects(objects []string) {
	for _, object := range objects {
		head, _, _ := strings.Cut(object, "\n")
		if !slices.ContainsFunc(t.Objects, func(other string) bool { return strings.HasPrefix(other, head) }) {
			t.Objects = append(slices.Clip(t.Objects), object)
		}
	}
}

func (t *Table) revertChain(change ChainChange) {
	c := t.Chain(change.Name)
	switch {
	case c == nil && change.Deleted:
		c = &Chain{Name: change.Name, Header: change.Header, Policy: change.OldPolicy}
		t.Chains = append(t.Chains, c)
	case c == nil:
		return // another program has deleted it
	case change.OldPolicy != "" && c.Policy != "" && c.Policy == change.NewPolicy:
		c.Policy = change.OldPolicy
	}
	c.Rules = slices.DeleteFunc(c.Rules, func(rule Rule) bool { return slices.Contains(change.Added, rule.Text) })
	c.putBack(change.Before, change.Removed)
}

// putBack restores each removed rule that is still missing: behind the nearest of those that came before it, or else
// ahead of the first that came after it. With neither it goes last, so that it hides no rule of another program.
func (c *Chain) putBack(before []string, removed []int) {
	places, missing := map[string][]int{}, map[string]int{}
	for _, text := range before {
		missing[text]++
	}
	for i, rule := range c.Rules {
		places[rule.Text] = append(places[rule.Text], i)
		missing[rule.Text]--
	}
	ahead, place := map[int][]Rule{}, -1 // what goes ahead of each index; -1 until a neighbour is found
	first := len(c.Rules)
	for i, text := range before {
		if _, wasRemoved := slices.BinarySearch(removed, i); wasRemoved && missing[text] > 0 {
			missing[text]--
			ahead[place] = append(ahead[place], Rule{Text: text})
		} else if at := places[text]; len(at) > 0 {
			if place < 0 {
				first = at[0]
			}
			place, places[text] = at[0]+1, at[1:]
		}
	}
	ahead[first] = append(ahead[first], ahead[-1]...)
	found := c.Rules
	c.Rules = nil
	for i, rule := range found {
		c.Rules = append(append(c.Rules, ahead[i]...), rule)
	}
	c.Rules = append(c.Rules, ahead[len(found)]...)
}
