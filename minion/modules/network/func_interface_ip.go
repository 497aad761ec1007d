package network

import (
	"context"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type interfaceIPFunc struct{ funcs.InterfaceIP }

func (f *interfaceIPFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) {
	l, err := linkNamed(f.Interface)
	if len(l.v4) == 0 {
		return "", err
	}
	return l.v4[0].Addr().String(), nil
}
