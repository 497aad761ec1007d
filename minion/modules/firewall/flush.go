package firewall

import (
	"context"

	"kmaster/minion/state"
	"kmaster/minion/system/netfilter"
)

type flush struct {
	Name string `arg:"name" doc:"A label."`
	place
	Chain string `arg:"chain" doc:"The chain. Without it, all chains of the table are emptied."`
	Save  saveTo `arg:"save" doc:"True or a path: also write all rules to the file that is loaded at boot."`
}

func (f *flush) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return f.plan(ctx, env, false)
}

func (f *flush) plan(ctx context.Context, env *state.Env, mayBeAbsent bool) (state.Plan, error) {
	found, err := f.read(ctx, env.Host.View)
	if err != nil {
		return state.Plan{}, err
	}
	subject := found.String()
	if f.Chain != "" {
		subject = f.Chain + " of " + subject
	}
	return planEdit(ctx, env, found, func(t *netfilter.Table) (err error) {
		for _, c := range t.Chains {
			if f.Chain == "" || f.Chain == c.Name {
				c.Rules = nil
			}
		}
		if !mayBeAbsent && (f.Chain != "" || !t.Exists) {
			_, err = requireChain(t, f.Chain)
		}
		return err
	}, saving{f.Save, f.dialect}, "Delete all rules from "+subject, "There is no rule in "+subject)
}

type nftFlush struct {
	flush
	IgnoreAbsence bool `arg:"ignore_absence" doc:"Succeed if the table or the chain does not exist."`
}

func (f *nftFlush) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return f.plan(ctx, env, f.IgnoreAbsence)
}
