package gem

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

// ruby is the arguments that choose a gem program and who runs it.
type ruby struct {
	Ruby   string `arg:"ruby" doc:"With RVM or rbenv, the Ruby to use."`
	GemBin string `arg:"gem_bin" doc:"The path of the gem program."`
	User   string `arg:"user" doc:"The user who runs it."`
}

// program prefers RVM and then rbenv to the system's Ruby, as Salt does.
func (r ruby) program(ctx context.Context, view host.View) (tool.Program, error) {
	gem := tool.Program{Argv: []string{cmp.Or(r.GemBin, "gem")}, User: r.User}
	if view.Staged() {
		return gem, host.ErrStaged
	} else if r.GemBin != "" {
		return gem, nil
	}
	prefix := "/usr/local/"
	if r.User != "" && r.User != "root" {
		account, err := accounts.LookupUser(ctx, view, r.User)
		if err != nil {
			return gem, err
		}
		prefix = account.Home + "/."
	}
	if _, err := view.Stat(prefix + "rvm/bin/rvm"); err == nil {
		gem.Argv = []string{prefix + "rvm/bin/rvm", cmp.Or(r.Ruby, "default"), "do", "gem"}
	} else if _, err := view.Stat(prefix + "rbenv/bin/rbenv"); err == nil {
		gem.Argv, gem.Env = []string{prefix + "rbenv/bin/rbenv", "exec", "gem"}, []string{"RBENV_ROOT=" + prefix + "rbenv", "RBENV_VERSION=" + r.Ruby}
	} else if r.Ruby != "" {
		return gem, state.Missing("ruby: neither RVM nor rbenv is installed; give gem_bin for another Ruby")
	}
	return gem, nil
}

var listLine = regexp.MustCompile(`(?m)^(\S+) \((.+)\)$`)

type listKey string

// list returns the versions of each gem as gem prints them, such as "default: 1.2" or "1.2 x86_64-linux".
func list(ctx context.Context, view host.View, gem tool.Program) (map[string][]string, error) {
	return host.Cached(view, listKey(gem.Key()), func() (map[string][]string, error) {
		output, err := gem.Output(ctx, view, "list", "--local")
		all := map[string][]string{}
		for _, found := range listLine.FindAllStringSubmatch(output, -1) {
			all[found[1]] = strings.Split(found[2], ", ")
		}
		return all, err
	})
}

// changedKey is the key of the fact that a dry run has left out a change to a gem or a source.
type changedKey struct{ program, name string }

// change proposes a run of gem.
func change(env *state.Env, gem tool.Program, name string, effects host.UnknownEffects, args ...string) {
	env.Host.Act(host.Action{
		UnknownEffects: effects,
		Predict:        func(facts host.Facts) { facts.Assume(changedKey{gem.Argv[0], name}, true) },
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			if err := gem.Change(ctx, live, args...); err != nil {
				return host.Outcome{Unchanged: true, Changes: map[string]any{}}, err
			}
			return host.Outcome{}, nil
		},
	})
}

// unforeseen says why a dry run cannot go by what gem prints.
func unforeseen(env *state.Env, gem tool.Program, name string) string {
	if _, changed := host.Fact[bool](env.Host.View, changedKey{gem.Argv[0], name}); changed {
		return "an earlier state changes it"
	}
	return ""
}
