package network

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type interfacesFunc struct{}

func (*interfacesFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) {
	all, err := links()
	described := value.NewDict()
	for _, l := range all {
		described.Set(l.Name, l.describe())
	}
	return described, err
}
