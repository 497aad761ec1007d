package network

import (
	"context"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type hardwareAddressFunc struct {
	Name value.Value `arg:"iface,required"`
}

func (f *hardwareAddressFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) {
	l, err := linkNamed(f.Name)
	return l.describe().Get("hwaddr"), err
}
