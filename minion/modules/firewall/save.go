package firewall

import (
	"context"
	"path"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	"kmaster/minion/system/netfilter"
)

// saveTo is the argument save: a boolean, or the path of a file.
type saveTo struct {
	wanted bool
	file   string
}

func (s *saveTo) UnmarshalValue(v value.Value) (err error) {
	if text, _ := value.AsString(v); path.IsAbs(text) {
		*s = saveTo{true, path.Clean(text)}
		return nil
	}
	s.wanted, err = arguments.Boolean(v)
	return err
}

// saving is how a state saves the rules. The zero value does not.
type saving struct {
	saveTo
	dialect dialect
}

// changedInRun is the key of the fact that a state has changed a program's rules.
type changedInRun struct{ program string }

// plan proposes to write all tables, of which wanted is as the state leaves it.
func (s saving) plan(ctx context.Context, env *state.Env, plan *state.Plan, wanted *netfilter.Table, change edit) (err error) {
	if !s.wanted {
		return nil
	}
	if s.file == "" {
		if s.file, err = s.dialect.savedFile(env.Host.View, env.Renderer.Node().Grains, wanted.ID); err != nil {
			return err
		}
	}
	text, err := env.Host.ReadFile(s.file)
	if err != nil && !host.IsMissing(err) {
		return err
	}
	saved := netfilter.Parse(wanted.Program, text)
	// Docker and kube-proxy change their rules all the time, and that is no drift of this state.
	changed, _ := host.Fact[bool](env.Host.View, changedInRun{wanted.Program})
	if (env.Rechecking || env.Drift && !changed && plan.Changes == nil) && holds(saved, wanted.ID, change) {
		return nil
	}
	content, err := allRules(ctx, env, wanted)
	if err != nil || text != "" && netfilter.Format(saved) == netfilter.Format(netfilter.Parse(wanted.Program, content)) {
		return err
	}
	// The file has the rules of other states too, which may be made from secrets.
	written, err := files.Put(env, files.Spec{Path: s.file, MakeDirs: true, HideDiff: true}, host.Text(content))
	if len(written) == 0 {
		return err
	}
	if plan.Changes == nil {
		plan.Changes = report.Changes{}
	}
	plan.Changes["saved"], plan.Comment = s.file, plan.Comment+". Save the rules to "+s.file
	return err
}

// holds reports whether saved rules need no change to be as a state declares.
func holds(saved []*netfilter.Table, id netfilter.ID, change edit) bool {
	found := &netfilter.Table{ID: id}
	if at := slices.IndexFunc(saved, func(t *netfilter.Table) bool { return t.ID == id }); at >= 0 {
		found = saved[at]
	}
	edited := found.Clone()
	return change(edited) == nil && netfilter.Between(found, edited).IsEmpty()
}

func allRules(ctx context.Context, env *state.Env, wanted *netfilter.Table) (string, error) {
	live, err := netfilter.ReadAll(ctx, wanted.Program)
	if err != nil {
		return "", err
	}
	all := []*netfilter.Table{wanted}
	add := func(t *netfilter.Table) {
		if t.Program == wanted.Program && !slices.ContainsFunc(all, func(other *netfilter.Table) bool { return other.ID == t.ID }) {
			all = append(all, t)
		}
	}
	for _, t := range *host.Accumulator[tables](env.Host.View, predicted{}) {
		add(t)
	}
	for _, t := range live {
		add(t)
	}
	if wanted.Program == netfilter.NFT {
		return "#! nft -f\n" + netfilter.Format(all), nil
	}
	return withoutFiltered(ctx, env, netfilter.Format(all))
}

// withoutFiltered drops the lines that match a pattern of iptables.save_filters, in the grains or else the pillar.
func withoutFiltered(ctx context.Context, env *state.Env, text string) (string, error) {
	const key = "iptables.save_filters"
	node := env.Renderer.Node()
	patterns := node.Grains.Get(key)
	if patterns == nil {
		patterns = node.Pillar.Get(key)
	}
	for _, pattern := range arguments.OneOrMany(patterns) {
		filter, err := re.CompileContext(ctx, value.Str(pattern), 0)
		if err != nil {
			return "", arguments.Invalid("save", "%s: %w", key, err)
		}
		var kept strings.Builder
		for line := range strings.Lines(text) {
			if match, err := filter.Search(line); err != nil {
				return "", err
			} else if match == nil {
				kept.WriteString(line)
			}
		}
		text = kept.String()
	}
	return text, nil
}
