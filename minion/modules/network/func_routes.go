package network

import (
	"context"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// routesFunc is network.routes and network.default_route.
type routesFunc struct {
	Family string `arg:"family"`

	onlyDefault bool
}

func (f *routesFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	if f.Family != "" && f.Family != "inet" && f.Family != "inet6" {
		return nil, arguments.Invalid("family", "%q is neither inet nor inet6", f.Family)
	}
	all, err := routes(env.Host.View())
	described := value.NewList()
	for _, r := range all {
		if (f.Family == "" || f.Family == r.family()) && (!f.onlyDefault || r.destination.Bits() == 0) {
			described.Items = append(described.Items, r.describe())
		}
	}
	return described, err
}
