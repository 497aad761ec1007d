package pip

import (
	"context"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/shell"
	"kmaster/minion/state"
)

func (l location) read(ctx context.Context, env *hostfunc.Env, variables shell.Environment) (inventory, error) {
	p, err := l.find(ctx, env.Host.View(), variables)
	if err != nil {
		return inventory{}, err
	}
	return p.inventory(ctx, env.Host.View())
}

type listFunc struct {
	Prefix string `arg:"prefix"`
	location
	Variables shell.Environment `arg:"env_vars"`
}

func (f *listFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	have, err := f.read(ctx, env, f.Variables)
	versions := value.NewDict()
	for _, key := range slices.Sorted(maps.Keys(have.packages)) {
		if d := have.packages[key]; strings.HasPrefix(key, normalize(f.Prefix)) {
			versions.Set(d.name, d.version)
		}
	}
	return versions, err
}

type isInstalledFunc struct {
	Name string `arg:"pkgname,required"`
	location
}

func (f *isInstalledFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	have, err := f.read(ctx, env, nil)
	return have.packages[normalize(f.Name)] != nil, err
}

type versionFunc struct{ location }

func (f *versionFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	have, err := f.read(ctx, env, nil)
	if err != nil {
		return nil, err
	} else if have.packages["pip"] == nil {
		return nil, state.Missing("pip is not installed")
	}
	return have.packages["pip"].version, nil
}

type freezeFunc struct {
	location
	Variables shell.Environment `arg:"env_vars"`
}

func (f *freezeFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	p, err := f.find(ctx, env.Host.View(), f.Variables)
	if err != nil {
		return nil, err
	}
	output, err := p.pip.Output(ctx, env.Host.View(), "freeze", "--all")
	var lines []value.Value
	for line := range strings.Lines(output) {
		lines = append(lines, strings.TrimRight(line, "\n"))
	}
	return value.NewList(lines...), err
}

type sitePackagesFunc struct {
	Folder string `arg:"venv,required"`
}

func (f *sitePackagesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	p, err := location{BinEnv: f.Folder}.find(ctx, env.Host.View(), nil)
	if err != nil {
		return nil, err
	}
	output, err := p.interpreter.Output(ctx, env.Host.View(), "-B", "-c", `import sysconfig; print(sysconfig.get_path("purelib"))`)
	return lastLine(output), err
}
