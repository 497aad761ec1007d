package firewall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/netfilter"
)

type verb int

const (
	appendRule verb = iota
	insertRule
	deleteRule
)

type ruleState struct {
	Name string `arg:"name" doc:"A label, which is no part of the rule."`
	place
	Chain    string      `arg:"chain" doc:"The chain."`
	Position string      `arg:"position" doc:"Where to insert or delete. For iptables a rule's number, from 1 or back from -1; for nftables a rule's handle. append does not use it."`
	Save     saveTo      `arg:"save" doc:"True or a path: also write all rules to the file that is loaded at boot."`
	Rules    value.Value `arg:"rules" doc:"A list of rules, each a mapping of these arguments."`
	Source   value.Value `arg:"source" doc:"The source address or network."`
	Target   value.Value `arg:"target" doc:"Another name for jump."`
	Mode     value.Value `arg:"mode" doc:"The option --mode of an iptables match."`
	Timeout  value.Value `arg:"timeout" doc:"The option --timeout of an iptables target."`
	// These would pass for slips in the names of other arguments.
	Match      value.Value `arg:"match" doc:"The matches to load, such as state."`
	Mark       value.Value `arg:"mark" doc:"The option --mark of an iptables match."`
	TargetName value.Value `arg:"tname" doc:"The option --tname of an iptables target."`
	ListName   value.Value `arg:"name_" doc:"The option --name of an iptables match."`
	Mask       value.Value `arg:"mask" doc:"The option --mask of iptables."`
	SaveSource value.Value `arg:"rsource" doc:"The option --rsource of the iptables match recent, which is its default."`

	verb  verb
	extra *value.Dict
}

func (r *ruleState) TakeExtra(extra *value.Dict) bool {
	r.extra = extra
	return true
}

// Kind implements state.Classified: the position alone names another rule after each deletion.
func (r *ruleState) Kind() state.Kind {
	if r.verb == deleteRule && r.Position != "" && r.options().Len() == 0 {
		return state.Acts
	}
	return state.Describes
}

func (r *ruleState) options() *value.Dict {
	options := value.NewDict()
	declared := value.NewDict("source", r.Source, "target", r.Target, "mode", r.Mode, "timeout", r.Timeout,
		"match", r.Match, "mark", r.Mark, "tname", r.TargetName, "name_", r.ListName, "mask", r.Mask)
	for key, v := range declared.All() {
		if v != nil {
			options.Set(key, v)
		}
	}
	for key, v := range r.extra.All() {
		options.Set(key, v)
	}
	return options
}

func (r *ruleState) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if r.Rules != nil {
		return r.planList(ctx, env, arguments.OneOrMany(r.Rules), nil)
	}
	if r.Chain == "" {
		return state.Plan{}, arguments.Invalid("chain", "this argument is required")
	}
	position, err := strconv.Atoi(r.Position)
	if r.verb != appendRule && r.Position != "" && (err != nil || position == 0 && r.dialect == iptables{}) {
		return state.Plan{}, arguments.Invalid("position", "want a whole number other than 0")
	}
	found, err := r.read(ctx, env.Host.View)
	if err != nil {
		return state.Plan{}, err
	}
	texts, err := r.canonical(ctx, found)
	if err != nil {
		return state.Plan{}, err
	}
	where, save := fmt.Sprintf("%s of %s", r.Chain, found), saving{r.Save, r.dialect}
	if r.verb == deleteRule {
		remove := func(t *netfilter.Table) error { r.remove(t.Chain(r.Chain), texts, position); return nil }
		return planEdit(ctx, env, found, remove, save, "Delete the rule from "+where, "The rule is not in "+where)
	}
	add := func(t *netfilter.Table) error { return r.add(t, texts, position) }
	return planEdit(ctx, env, found, add, save, "Add the rule to "+where, "The rule is in "+where)
}

// canonical returns the rules that the state is about, as the program prints them.
func (r *ruleState) canonical(ctx context.Context, t *netfilter.Table) ([]string, error) {
	words, err := r.dialect.words(t.ID, r.options())
	switch {
	case err != nil || r.Kind() == state.Acts:
		return nil, err
	case len(words) == 0:
		return nil, errors.New("the rule is empty; give what it matches, or jump")
	}
	var texts []string
	if _, err = requireChain(t, r.Chain); err == nil {
		texts, err = t.Canonical(ctx, r.Chain, words)
	}
	if r.verb == deleteRule && host.IsMissing(err) {
		return nil, nil // no rule can be in a chain, or lead to one, that does not exist
	}
	return texts, err
}

func (r *ruleState) add(t *netfilter.Table, texts []string, position int) error {
	c, err := requireChain(t, r.Chain)
	if err != nil {
		return err
	}
	var missing []netfilter.Rule
	for _, text := range texts {
		if !slices.ContainsFunc(c.Rules, func(rule netfilter.Rule) bool { return r.dialect.same(rule.Text, text) }) {
			missing = append(missing, netfilter.Rule{Text: text})
		}
	}
	at := r.dialect.index(c, position)
	switch numbered := r.dialect == (iptables{}); {
	case len(missing) == 0:
		return nil
	case r.verb == appendRule, numbered && position == len(c.Rules)+1:
		at = len(c.Rules)
	case position == 0, numbered && position == -len(c.Rules)-1:
		at = 0
	case at < 0:
		return arguments.Invalid("position", "the chain %s has no rule at %d", r.Chain, position)
	}
	c.Rules = slices.Insert(c.Rules, at, missing...)
	return nil
}

// remove deletes every copy of the rules or, with a position, what is there. If both are given, both must fit.
func (r *ruleState) remove(c *netfilter.Chain, texts []string, position int) {
	matches := func(rule netfilter.Rule) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return r.dialect.same(rule.Text, text) })
	}
	switch {
	case c == nil:
	case r.Position == "":
		c.Rules = slices.DeleteFunc(c.Rules, matches)
	case r.Kind() == state.Acts:
		if at := r.dialect.index(c, position); at >= 0 {
			c.Rules = slices.Delete(c.Rules, at, at+1)
		}
	default:
		for at := r.dialect.index(c, position); at >= 0 && matches(c.Rules[at]); at = r.dialect.index(c, position) {
			c.Rules = slices.Delete(c.Rules, at, at+1)
		}
	}
}

// planList plans the first of the rules that needs a change, and leaves those after it to the next plan.
// earlier is what the list has changed so far.
func (r *ruleState) planList(ctx context.Context, env *state.Env, items []value.Value, earlier map[string]any) (state.Plan, error) {
	if r.options().Len() > 0 {
		return state.Plan{}, arguments.Invalid(value.Str(r.options().Keys()[0]), "beside rules, it belongs in each of them")
	}
	for i, item := range items {
		given, ok := item.(*value.Dict)
		if !ok || given.Has("rules") {
			return state.Plan{}, arguments.Invalid("rules", "want a list of mappings, each with the arguments of one rule")
		}
		one := &ruleState{place: r.place, Chain: r.Chain, Position: r.Position, Save: r.Save, verb: r.verb}
		var err error
		if one.extra, err = arguments.Decode(one, given); err != nil {
			return state.Plan{}, &arguments.Error{Name: "rules", Err: err}
		}
		if one.Kind() == state.Acts {
			return state.Plan{}, arguments.Invalid("rules", "a deletion by position alone needs a state of its own")
		}
		plan, err := one.Plan(ctx, env)
		if err != nil {
			return plan, err
		}
		if len(plan.Changes) == 0 {
			continue
		}
		for _, key := range []string{"added", "removed"} {
			before, _ := earlier[key].([]any)
			if own, _ := plan.Changes[key].([]any); len(before) > 0 {
				plan.Changes[key] = slices.Concat(before, own)
			}
		}
		if rest := items[i+1:]; len(rest) > 0 {
			plan.Next = func(ctx context.Context, env *state.Env) (state.Plan, error) {
				return r.planList(ctx, env, rest, plan.Changes)
			}
		}
		return plan, nil
	}
	if earlier != nil {
		return state.Plan{Comment: "The other rules need no change"}, nil
	}
	return state.Plan{Comment: "The rules need no change"}, nil
}
