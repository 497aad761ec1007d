package alternatives

import (
	"context"
	"path"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type showCurrentFunc struct {
	Name string `arg:"name,required"`
}

func (f *showCurrentFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	if g, predicted := host.Fact[group](env.Host.View(), groupKey(f.Name)); predicted && g.current != "" {
		return g.current, nil
	}
	info, err := env.Host.View().Lstat(path.Join("/etc/alternatives", f.Name))
	if host.IsMissing(err) || err == nil && !info.IsLink() {
		return false, nil
	}
	return info.Target, err
}

type checkInstalledFunc struct {
	showCurrentFunc
	Path string `arg:"path,required"`
}

func (f *checkInstalledFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	current, err := f.showCurrentFunc.Read(ctx, env)
	return current == f.Path, err
}

type checkExistsFunc checkInstalledFunc

// Read compares whole paths, where Salt takes any that starts with the given one.
func (f *checkExistsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	g, err := load(ctx, env.Planning(), f.Name)
	if err != nil {
		return nil, err
	}
	_, exists := g.priorities[f.Path]
	return exists, nil
}
