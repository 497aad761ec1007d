package rabbitmq

import (
	"context"
	"strconv"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/edit"
)

type policiesFunc struct {
	Vhost string `arg:"vhost"`
	client
}

func (f *policiesFunc) Validate() error { return edit.Operand("vhost", f.Vhost) }

func (f *policiesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	all, err := f.open(env).policies(ctx, f.Vhost)
	if len(all) == 0 {
		return value.NewDict(), err
	}
	told := value.NewDict()
	for _, p := range all {
		told.Set(p.Name, value.NewDict("pattern", p.Pattern, "apply_to", p.ApplyTo, "definition", string(p.Definition), "priority", strconv.Itoa(p.Priority)))
	}
	return value.NewDict(f.Vhost, told), nil
}

type policyExistsFunc struct {
	Vhost string `arg:"vhost,required"`
	Name  string `arg:"name,required"`
	client
}

func (f *policyExistsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	found, _, err := (&policyAbsent{Name: f.Name, Vhost: f.Vhost}).find(ctx, f.open(env))
	return found != nil, err
}
