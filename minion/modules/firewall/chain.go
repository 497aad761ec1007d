package firewall

import (
	"context"
	"fmt"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	"kmaster/minion/system/netfilter"
)

type chainPresent struct {
	Name string `arg:"name" doc:"The chain."`
	place
}

func (c *chainPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	const longest = 28
	if len(c.Name) > longest {
		return state.Plan{}, arguments.Invalid("name", "iptables takes up to %d characters for a chain", longest)
	}
	return c.planChain(ctx, env, c.Name, "")
}

type hookedChainPresent struct {
	Name string `arg:"name" doc:"The chain."`
	place
	Type     string `arg:"table_type" doc:"filter, nat or route, for a chain that a hook leads to."`
	Hook     string `arg:"hook" doc:"The hook, such as input."`
	Priority string `arg:"priority" doc:"Its place among the chains of that hook."`
}

func (c *hookedChainPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	hook := ""
	if given := c.Type + c.Hook + c.Priority; given != "" {
		if c.Type == "" || c.Hook == "" || c.Priority == "" || strings.ContainsAny(given, ";\n") {
			return state.Plan{}, arguments.Invalid("hook", "give all of table_type, hook and priority, or none")
		}
		hook = fmt.Sprintf("type %s hook %s priority %s;", c.Type, c.Hook, c.Priority)
	}
	return c.planChain(ctx, env, c.Name, hook)
}

func (p *place) planChain(ctx context.Context, env *state.Env, name, hook string) (state.Plan, error) {
	if err := checkName("name", name); err != nil {
		return state.Plan{}, err
	}
	found, err := p.read(ctx, env.Host.View)
	wanted := &netfilter.Chain{Name: name}
	if err == nil && hook != "" {
		wanted, err = found.CanonicalChain(ctx, name, hook)
	}
	if err != nil {
		return state.Plan{}, err
	}
	return planEdit(ctx, env, found, func(t *netfilter.Table) error {
		switch c := t.Chain(name); {
		case !t.Exists:
			return missingTable(t)
		case c == nil:
			t.Chains = append(t.Chains, wanted)
		case hook != "" && c.Hook() != wanted.Hook():
			return arguments.Invalid("hook", "the chain %s has %q, which cannot be changed; delete it first with nftables.chain_absent", name, c.Hook())
		}
		return nil
	}, saving{}, fmt.Sprintf("Create the chain %s in %s", name, found), fmt.Sprintf("%s has the chain %s", found, name))
}

type chainAbsent struct {
	Name string `arg:"name" doc:"The chain."`
	place
}

func (a *chainAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	found, err := a.read(ctx, env.Host.View)
	if err != nil {
		return state.Plan{}, err
	}
	return planEdit(ctx, env, found, func(t *netfilter.Table) error {
		c := t.Chain(a.Name)
		if c == nil {
			return nil
		} else if c.Policy != "" && t.Program != netfilter.NFT {
			return arguments.Invalid("name", "%s is built in, and cannot be deleted", a.Name)
		}
		t.RemoveChain(a.Name)
		if caller := t.Caller(a.Name); caller != nil {
			return fmt.Errorf("a rule of the chain %s leads to %s; delete that first", caller.Name, a.Name)
		}
		return nil
	}, saving{}, fmt.Sprintf("Delete the chain %s from %s", a.Name, found), fmt.Sprintf("%s has no chain %s", found, a.Name))
}

type setPolicy struct {
	Name string `arg:"name" doc:"A label."`
	place
	Chain  string `arg:"chain,required" doc:"A chain that a hook leads to."`
	Policy string `arg:"policy,required" doc:"ACCEPT or DROP."`
	Save   saveTo `arg:"save" doc:"True or a path: also write all rules to the file that is loaded at boot."`
	File   string `arg:"save_filename" doc:"The file for save: True."`
}

func (s *setPolicy) Plan(ctx context.Context, env *state.Env) (plan state.Plan, err error) {
	if !strings.EqualFold(s.Policy, "accept") && !strings.EqualFold(s.Policy, "drop") {
		return plan, arguments.Invalid("policy", "want ACCEPT or DROP, got %q", s.Policy)
	}
	save, policy := saving{s.Save, s.dialect}, s.dialect.policy(s.Policy)
	if s.File != "" {
		if save.file, err = files.Absolute("save_filename", s.File); err != nil {
			return plan, err
		}
	}
	found, err := s.read(ctx, env.Host.View)
	if err != nil {
		return plan, err
	}
	subject := fmt.Sprintf("policy of %s in %s", s.Chain, found)
	return planEdit(ctx, env, found, func(t *netfilter.Table) error {
		c, err := requireChain(t, s.Chain)
		if err != nil {
			return err
		} else if c.Policy == "" {
			return arguments.Invalid("chain", "%s can have no policy, since no hook leads to it", s.Chain)
		}
		c.Policy = policy
		return nil
	}, save, "Set the "+subject+" to "+policy, "The "+subject+" is "+policy)
}
