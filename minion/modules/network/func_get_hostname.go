package network

import (
	"context"
	"os"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type hostnameFunc struct{}

func (*hostnameFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) { return os.Hostname() }
