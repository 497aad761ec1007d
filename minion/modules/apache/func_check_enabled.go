package apache

import (
	"context"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

func (k kind) check(env *hostfunc.Env, given string) (value.Value, error) {
	name, err := k.item(env.Host.View(), given)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(given, ".conf") {
		k.suffix = ".conf"
	}
	info, err := env.Host.View().Lstat(k.enabled(name + k.suffix))
	return err == nil && info.IsLink(), nil
}

type checkModuleFunc struct {
	Name string `arg:"mod,required"`
}

func (f *checkModuleFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	return module.check(env, f.Name)
}

type checkSiteFunc struct {
	Name string `arg:"site,required"`
}

func (f *checkSiteFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	return site.check(env, f.Name)
}

type checkConfFunc struct {
	Name string `arg:"conf,required"`
}

func (f *checkConfFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	return conf.check(env, f.Name)
}
