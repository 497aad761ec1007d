package postgres

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type clusterListFunc struct {
	Verbose bool `arg:"verbose"`
}

func (f *clusterListFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	all, err := clusters(ctx, env.Host.View())
	told := value.NewDict()
	for _, c := range all {
		told.Set(c.name, value.NewDict("port", c.port, "status", c.status, "user", c.user, "datadir", c.folder, "log", c.log))
	}
	if f.Verbose {
		return told, err
	}
	return value.NewList(told.Keys()...), err
}

type clusterExistsFunc struct {
	Version string `arg:"version,required"`
	Name    string `arg:"name"`
}

func (f *clusterExistsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	found, err := (&clusterAbsent{f.Name, f.Version}).find(ctx, env.Host.View())
	return found != nil, err
}

type dataFolderFunc struct {
	Name string `arg:"name,required"`
}

func (f *dataFolderFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	return isDataFolder(env.Host.View(), f.Name)
}
