package firewall

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/shell"
	"kmaster/minion/system/netfilter"
)

// query is the arguments of all execution functions. The Order of each says which it takes.
type query struct {
	Table  string `arg:"table"`
	Chain  string `arg:"chain"`
	Rule   string `arg:"rule"`
	File   string `arg:"conf_file"`
	Family string `arg:"family"`

	dialect dialect
}

func (q *query) isNFT() bool { return q.dialect == nftables{} }

// id names the table, whose program is there to be asked.
func (q *query) id(env *hostfunc.Env) (netfilter.ID, error) {
	id, err := q.dialect.table(q.Family, q.Table)
	if err == nil {
		err = requireLive(env.Host.View(), id.Program)
	}
	return id, err
}

func (q *query) read(ctx context.Context, env *hostfunc.Env) (*netfilter.Table, error) {
	return (&place{q.Table, q.Family, q.dialect}).read(ctx, env.Host.View())
}

// chain returns nil for one that does not exist.
func (q *query) chain(ctx context.Context, env *hostfunc.Env) (*netfilter.Table, *netfilter.Chain, error) {
	if q.Chain == "" {
		return nil, nil, arguments.Invalid("chain", "this argument is required")
	}
	t, err := q.read(ctx, env)
	if err != nil {
		return nil, nil, err
	}
	return t, t.Chain(q.Chain), nil
}

// rule returns nil for one that the chain lacks.
func (q *query) rule(ctx context.Context, env *hostfunc.Env) (*netfilter.Rule, error) {
	words, err := []string{q.Rule}, error(nil)
	if !q.isNFT() {
		words, err = shell.Split(q.Rule)
	}
	if err != nil || q.Rule == "" {
		return nil, arguments.Invalid("rule", "want the text of a rule")
	}
	t, c, err := q.chain(ctx, env)
	if c == nil {
		return nil, err
	}
	texts, err := t.Canonical(ctx, q.Chain, words)
	if host.IsMissing(err) {
		return nil, nil
	}
	var found *netfilter.Rule
	for _, text := range texts {
		at := slices.IndexFunc(c.Rules, func(rule netfilter.Rule) bool { return q.dialect.same(rule.Text, text) })
		if at < 0 {
			return nil, nil
		}
		found = &c.Rules[at]
	}
	return found, err
}

// answer is a boolean for iptables, and a mapping for nftables.
func (q *query) answer(exists bool, subject string) value.Value {
	if !q.isNFT() {
		return exists
	}
	verb := map[bool]string{true: "exists", false: "does not exist"}[exists]
	return value.NewDict("result", exists, "comment", fmt.Sprintf("%s in family %s %s", subject, q.Family, verb))
}

func (q *query) ruleAnswer(exists bool) value.Value {
	return q.answer(exists, fmt.Sprintf("Rule %s in chain %s in table %s", q.Rule, q.Chain, q.Table))
}

type (
	versionFunc    struct{ query }
	checkFunc      struct{ query }
	handleFunc     struct{ query }
	checkChainFunc struct{ query }
	checkTableFunc struct{ query }
	policyFunc     struct{ query }
)

func (f *versionFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	id, err := f.id(env)
	if err != nil {
		return nil, err
	}
	return netfilter.Version(ctx, id.Program)
}

func (f *checkFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	rule, err := f.rule(ctx, env)
	return f.ruleAnswer(rule != nil), err
}

func (f *handleFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	rule, err := f.rule(ctx, env)
	if rule == nil {
		return f.ruleAnswer(false), err
	}
	return value.NewDict("result", true, "handle", strconv.Itoa(rule.Handle)), err
}

func (f *checkChainFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	_, c, err := f.chain(ctx, env)
	return f.answer(c != nil, fmt.Sprintf("Chain %s in table %s", f.Chain, f.Table)), err
}

func (f *checkTableFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	t, err := f.read(ctx, env)
	return f.answer(err == nil && t.Exists, "Table "+f.Table), err
}

func (f *policyFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	_, c, err := f.chain(ctx, env)
	switch {
	case c == nil, c.Policy == "" && f.isNFT():
		return nil, err
	case c.Policy == "":
		return "-", nil
	}
	return c.Policy, nil
}
