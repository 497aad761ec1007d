package timezone

import (
	"context"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type getZoneFunc struct{}

func (*getZoneFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	view := env.Host.View()
	link, err := view.Lstat(localtime)
	if host.IsMissing(err) {
		return "UTC", nil
	}
	if _, name, found := strings.Cut(link.Target, "zoneinfo/"); found || err != nil {
		return name, err
	}
	name, err := view.ReadFile(zoneName)
	return strings.TrimSpace(name), err
}
