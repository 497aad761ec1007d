package network

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type interfaceFunc struct {
	Name value.Value `arg:"iface,required"`
}

func (f *interfaceFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) {
	l, err := linkNamed(f.Name)
	return l.inet(), err
}
