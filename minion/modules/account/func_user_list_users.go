package account

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/system/process"
)

type listUsersFunc struct{}

func (*listUsersFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	names, err := namesIn(ctx, env.Host, "passwd", func([]string) bool { return true })
	return value.Strings(names), err
}

// namesIn returns the sorted names of the wanted entries of the passwd or group database, directory services included.
func namesIn(ctx context.Context, machine *host.Host, database string, wanted func(fields []string) bool) ([]string, error) {
	type listingKey string
	view, file := machine.View(), "/etc/"+database
	text, err := host.Cached(view, listingKey(database), func() (string, error) {
		if view.Pending(file) { // getent reads the disk
			if err := machine.Flush(); err != nil {
				return "", err
			}
		}
		if view.Staged() || view.Pending(file) {
			return view.ReadFile(file)
		}
		result, err := view.Query(ctx, process.Command{Argv: []string{"getent", database}})
		if err != nil {
			return "", err
		}
		return result.Whole("getent")
	})
	if err != nil && !host.IsMissing(err) {
		return nil, err
	}
	var names []string
	for line := range strings.Lines(text) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), ":"); len(fields) >= 4 && wanted(fields) {
			names = append(names, fields[0])
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
