package rabbitmq

import (
	"cmp"
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/edit"
)

func byHolder(all []permission) *value.Dict {
	told := value.NewDict()
	for _, p := range all {
		told.Set(cmp.Or(p.User, p.Vhost), value.NewDict("configure", p.Configure, "write", p.Write, "read", p.Read))
	}
	return told
}

type vhostPermissionsFunc struct {
	Vhost string `arg:"vhost,required"`
	client
}

func (f *vhostPermissionsFunc) Validate() error { return edit.Operand("vhost", f.Vhost) }

func (f *vhostPermissionsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	b := f.open(env)
	all, err := decode[[]permission](ctx, b, b.command("list_permissions", "--quiet", "--formatter=json", "--vhost", f.Vhost))
	return byHolder(all), err
}

type userPermissionsFunc struct {
	Name string `arg:"name,required"`
	client
}

func (f *userPermissionsFunc) Validate() error { return edit.Operand("name", f.Name) }

func (f *userPermissionsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	all, err := f.open(env).permissions(ctx, f.Name)
	return byHolder(all), err
}

type checkPasswordFunc struct {
	Name     string `arg:"name,required"`
	Password string `arg:"password,required"`
	client
}

func (f *checkPasswordFunc) Validate() error {
	return cmp.Or(edit.Operand("name", f.Name), checkPassword(f.Password))
}

func (f *checkPasswordFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	if f.Password == "" { // with which nobody can log in
		return false, nil
	}
	return f.open(env).hasPassword(ctx, f.Name, f.Password)
}
