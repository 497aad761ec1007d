package pip

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

// installation is one run of pip install, which pip.installed and virtualenv.managed share.
type installation struct {
	python
	named   []requirement
	files   *requirementFiles
	options []string

	upgrade, reinstall, noDependencies bool
	// whole gives pip all the named packages, and has their dependencies checked. Otherwise it gets those that are lacking.
	whole bool
	// report returns the changes. Of each list of name==version, new is what came and old is what went.
	report func(added, gone []string) report.Changes
}

// changedKey is the key of the fact that a dry run has left out a change to a package.
type changedKey string

// clearedKey is likewise for all that an interpreter has. It is the folder of its programs.
type clearedKey string

func (n *installation) all() []requirement { return slices.Concat(n.named, n.files.entries) }

// survey returns the requirements that are not met, and those of which only pip can tell.
func (n *installation) survey(env *state.Env, have inventory) (lacking, open []requirement) {
	onlyChecks, seen := env.Drift || env.Rechecking, map[string]bool{}
	for at, r := range n.all() {
		deep := n.whole || at >= len(n.named)
		switch {
		case !have.applies(r):
		case r.opaque, r.editable && r.name == "" && r.inRepo:
			if !onlyChecks {
				open = append(open, r)
			}
		case r.constraint:
			// pip heeds it only for a package that something asks for, so it cannot fail the second look.
			if !have.meets(r) && !onlyChecks {
				open = append(open, r)
			}
		case !have.meets(r), n.reinstall && !onlyChecks, !n.noDependencies && have.lacksDependency(r, deep, seen):
			lacking = append(lacking, r)
		case !onlyChecks && (r.mayMove() || n.upgrade && !r.isFixed()):
			open = append(open, r)
		}
	}
	return lacking, open
}

func (n *installation) plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	have, err := n.inventory(ctx, env.Host.View)
	if err != nil {
		return state.Plan{}, err
	}
	lacking, open := n.survey(env, have)
	plan := state.Plan{Comment: "The Python packages are installed", Unsure: n.unforeseen(env.Host.View, n.all())}
	if len(lacking)+len(open) == 0 {
		return plan, nil
	}
	if err := n.requirePip(have); err != nil {
		return state.Plan{}, err
	}
	if len(lacking) == 0 {
		plan.Comment, plan.Unsure = "Update "+listed(open), "only pip can tell whether there is anything newer"
	} else {
		plan.Comment, plan.Changes = "Install "+listed(lacking), n.report(texts(lacking), nil)
		if env.UnknownEffects != "" && !n.reinstall {
			plan.Unsure = env.UnknownEffects + " may install it"
		}
	}
	plan.Input = new(host.Text(n.files.text))
	env.Host.Act(n.action(slices.Concat(lacking, open)))
	return plan, nil
}

func (p python) requirePip(have inventory) error {
	if have.packages["pip"] == nil && p.target == "" && len(p.pip.Argv) > 1 {
		return state.Missing("pip is not installed for %s", p.interpreter.Argv[0])
	}
	return nil
}

// unforeseen says why a dry run cannot go by what is installed.
func (p python) unforeseen(view host.View, wanted []requirement) string {
	program := p.interpreter.Argv[0]
	if _, cleared := host.Fact[bool](view, clearedKey(program[:strings.LastIndex(program, "/")+1])); cleared {
		return "an earlier state clears the environment"
	}
	for _, r := range wanted {
		if _, changed := host.Fact[bool](view, changedKey(r.name)); changed && r.name != "" {
			return "an earlier state may change " + r.name
		}
	}
	return ""
}

func predictChange(changed []requirement) func(host.Facts) {
	return func(facts host.Facts) {
		for _, r := range changed {
			facts.Assume(changedKey(r.name), true)
		}
	}
}

func (n *installation) action(due []requirement) host.Action {
	return host.Action{UnknownEffects: host.PackageContents, Predict: predictChange(due), Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		before, err := n.readInventory(ctx, live.View)
		if err != nil {
			return host.Outcome{Unchanged: true, Changes: report.Changes{}}, err
		}
		failure := n.run(ctx, live, due)
		after, err := n.readInventory(ctx, live.View)
		if moved := n.atOtherRevisions(after); failure == nil && err == nil && len(moved) > 0 {
			// pip keeps a package whose version is the same, wherever that came from.
			failure = n.pip.Change(ctx, live, slices.Concat([]string{"install", "--force-reinstall", "--no-deps"}, n.options, moved)...)
			after, err = n.readInventory(ctx, live.View)
		}
		if err != nil {
			return host.Outcome{}, cmp.Or(failure, err)
		}
		added, gone := after.changedSince(before), before.changedSince(after)
		for _, r := range due {
			if d := after.provider(r); n.reinstall && failure == nil && d != nil && !slices.Contains(added, d.String()) {
				added = append(added, d.String())
			}
		}
		if len(added)+len(gone) > 0 || n.reinstall && failure == nil {
			return host.Outcome{Changes: n.report(added, gone)}, failure
		}
		return host.Outcome{Unchanged: true, Changes: n.report(nil, nil), Comment: "pip changed no package"}, failure
	}}
}

func (n *installation) run(ctx context.Context, live *host.Live, due []requirement) error {
	args := append([]string{"install"}, n.options...)
	// Without it, pip leaves the files in a target as they are, and records the new version all the same.
	if n.upgrade || n.target != "" {
		args = append(args, "--upgrade")
	}
	for _, r := range n.named {
		if n.whole || slices.ContainsFunc(due, func(other requirement) bool { return other.text == r.text }) {
			args = append(args, r.arguments()...)
		}
	}
	return n.files.with(ctx, live.View, n.pip.User, func(files []string) error { return n.pip.Change(ctx, live, append(args, files...)...) })
}

// atOtherRevisions returns pip's arguments for the requirements with an address that are not met.
func (n *installation) atOtherRevisions(have inventory) (args []string) {
	for _, r := range n.all() {
		if r.address != "" && !r.constraint && have.applies(r) && !have.meets(r) {
			args = append(args, r.arguments()...)
		}
	}
	return args
}

func texts(requirements []requirement) (all []string) {
	for _, r := range requirements {
		all = append(all, r.String())
	}
	return all
}

func listed(requirements []requirement) string {
	const enough = 10
	if len(requirements) > enough {
		return strings.Join(texts(requirements[:enough]), ", ") + " and more"
	}
	return strings.Join(texts(requirements), ", ")
}

// commaList is a list, or a text with commas between its items.
type commaList []string

// UnmarshalValue implements arguments.Unmarshaler.
func (l *commaList) UnmarshalValue(v value.Value) (err error) {
	if text, isText := value.AsString(v); isText {
		*l = splitList(text)
	} else if value.Truth(v) {
		*l, err = arguments.Scalars(v)
	}
	return err
}

func parseAll(argument string, given []string, dir string) (all []requirement, err error) {
	for _, text := range given {
		r, err := parseRequirement(text, dir)
		if err != nil {
			return nil, arguments.Invalid(argument, "%q: %v", tool.WithoutCredentials(text), err)
		}
		r.editable = argument == "editable"
		all = append(all, r)
	}
	return all, nil
}
