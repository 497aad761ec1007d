package pip

import (
	"cmp"
	"context"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/shell"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

type removed struct {
	Name         string    `arg:"name" doc:"The package. With versions, it is removed only if it has one of them."`
	Requirements commaList `arg:"requirements" doc:"Requirements files, whose packages are removed too."`
	location
	Log            string            `arg:"log" doc:"A file for pip's log."`
	Proxy          value.Value       `arg:"proxy" doc:"A proxy, as [user:password@]host:port."`
	Timeout        int               `arg:"timeout" doc:"Seconds to wait for each answer of a server."`
	Variables      shell.Environment `arg:"env_vars" doc:"Variables for pip."`
	ExtraArguments extraArguments    `arg:"extra_args" doc:"Further arguments of pip uninstall, such as --break-system-packages."`
}

func (r *removed) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return tool.OrUnsure(r.plan(ctx, env))
}

func (r *removed) plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	unwanted, err := parseAll("name", []string{r.Name}, "/")
	if err != nil && len(r.Requirements) == 0 { // beside them, the name may be only an ID
		return state.Plan{}, err
	}
	p, err := r.find(ctx, env.Host.View, r.Variables)
	if err != nil {
		return state.Plan{}, err
	}
	files, err := readRequirements(ctx, env, r.Requirements, p.pip.Dir, "")
	if err != nil {
		return state.Plan{}, &arguments.Error{Name: "requirements", Err: err}
	}
	have, err := p.inventory(ctx, env.Host.View)
	if err != nil {
		return state.Plan{}, err
	}
	var present []requirement
	changes := report.Changes{}
	for at, one := range slices.Concat(unwanted, files.entries) {
		if one.opaque {
			return state.Plan{}, arguments.Invalid("requirements", "%s does not say which packages it is about", one)
		}
		if d := have.provider(one); d != nil && !one.constraint && have.applies(one) && (at >= len(unwanted) || have.meets(one)) {
			present, changes[d.name] = append(present, requirement{text: d.name, name: normalize(d.name)}), "Removed"
		}
	}
	unsure := p.unforeseen(env.Host.View, slices.Concat(unwanted, files.entries))
	if len(present) == 0 {
		return state.Plan{Comment: "The Python package is not installed", Unsure: cmp.Or(unsure, env.MayCreate("it"))}, nil
	}
	args := commandLine{"uninstall", "--yes"}
	args.option("--log", r.Log)
	p.pip.Env = append(p.pip.Env, network(r.Proxy, r.Timeout)...)
	env.Host.Act(host.Action{UnknownEffects: host.PackageContents, Predict: predictChange(present),
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			failure := p.pip.Change(ctx, live, slices.Concat([]string(args), []string(r.ExtraArguments), texts(present))...)
			after, err := p.readInventory(ctx, live.View)
			if err != nil {
				return host.Outcome{}, cmp.Or(failure, err)
			}
			done := report.Changes{}
			for _, one := range present {
				if left := after.packages[one.name]; left == nil || left.folder != have.packages[one.name].folder {
					done[one.text] = "Removed"
				}
			}
			return host.Outcome{Changes: done, Unchanged: len(done) == 0}, failure
		}})
	return state.Plan{Comment: "Remove " + listed(present), Changes: changes, Unsure: unsure}, p.requirePip(have)
}
