package calls

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/modules/pkg"
	"kmaster/minion/modules/service"
	"kmaster/minion/modules/sysctl"
)

func (n *Node) systemFunctions() map[string]function {
	ofUnit := func(test func(service.Condition) bool) function {
		return onName("name", func(ctx context.Context, name string) (value.Value, error) {
			condition, err := service.Inspect(ctx, n.host.View(), name, n.DryRun)
			return test(condition), err
		})
	}
	return map[string]function{
		"service.status":    ofUnit(func(c service.Condition) bool { return c.Running }),
		"service.available": ofUnit(func(c service.Condition) bool { return c.Exists }),
		"service.missing":   ofUnit(func(c service.Condition) bool { return !c.Exists }),
		"service.enabled":   ofUnit(func(c service.Condition) bool { return c.Enabled }),
		"service.disabled":  ofUnit(func(c service.Condition) bool { return !c.Enabled }),
		"service.masked":    ofUnit(func(c service.Condition) bool { return c.Masked }),
		"pkg.version":       n.packageVersion,
		"pkg.list_pkgs": func(ctx context.Context, args jinja.Args) (value.Value, error) {
			return n.packageVersion(ctx, jinja.Args{Positional: []value.Value{"*"}, Keywords: args.Keywords})
		},
		"environ.get":       environGet,
		"environ.has_value": environHasValue,
		"status.time":       statusTime,
		"timezone.get_zone": onNothing(n.zone),
		"sysctl.get": onName("name", func(_ context.Context, name string) (value.Value, error) {
			if n.host.View().Staged() {
				return nil, host.ErrStaged
			}
			text, err := n.host.View().ReadFile(sysctl.Path(name))
			return strings.TrimSpace(text), err
		}),
	}
}

func (n *Node) packageVersion(ctx context.Context, args jinja.Args) (value.Value, error) {
	var names []value.Value
	var asLists bool
	if err := args.Unpack("*", &names, "versions_as_list?", &asLists); err != nil {
		return nil, err
	}
	installed, err := pkg.Installed(ctx, n.host.View(), n.Grains)
	if err != nil {
		return nil, err
	}
	versionOf := func(name string) value.Value {
		if asLists {
			return value.Strings(strings.FieldsFunc(installed[name], func(c rune) bool { return c == ',' }))
		}
		return installed[name]
	}
	versions := value.NewDict()
	for _, given := range names {
		name := value.Str(given)
		if !strings.Contains(name, "*") {
			if len(names) == 1 {
				return versionOf(name), nil
			}
			versions.Set(name, versionOf(name))
			continue
		}
		for _, candidate := range slices.Sorted(maps.Keys(installed)) {
			if fnmatch.Match(name, candidate) {
				versions.Set(candidate, versionOf(candidate))
			}
		}
	}
	return versions, nil
}

func environGet(_ context.Context, args jinja.Args) (value.Value, error) {
	var key string
	fallback := value.Value("")
	if err := args.Unpack("key", &key, "default?", &fallback); err != nil {
		return nil, err
	}
	if text, set := os.LookupEnv(key); set {
		return text, nil
	}
	return fallback, nil
}

func environHasValue(_ context.Context, args jinja.Args) (value.Value, error) {
	var key string
	var wanted value.Value
	err := args.Unpack("key", &key, "value?", &wanted)
	text, set := os.LookupEnv(key)
	return set && (wanted == nil || value.Equal(wanted, text)), err
}

func statusTime(_ context.Context, args jinja.Args) (value.Value, error) {
	format := "%A, %d. %B %Y %I:%M%p"
	if err := args.Unpack("format?", &format); err != nil {
		return nil, err
	}
	return jinja.Strftime(time.Now(), format)
}

func (n *Node) zone(context.Context) (value.Value, error) {
	link, err := n.host.View().Lstat("/etc/localtime")
	if host.IsMissing(err) {
		return "UTC", nil
	}
	if _, name, found := strings.Cut(link.Target, "zoneinfo/"); found || err != nil {
		return name, err
	}
	name, err := n.host.View().ReadFile("/etc/timezone")
	return strings.TrimSpace(name), err
}
