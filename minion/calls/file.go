package calls

import (
	"context"
	"errors"
	"path"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
)

func (n *Node) fileFunctions() map[string]function {
	view := n.host.View()
	is := func(stat func(string) (host.Info, error), test func(host.Info) bool) function {
		return onPath(func(name string) (value.Value, error) {
			if !path.IsAbs(name) {
				return false, nil
			}
			info, err := stat(name)
			if host.IsMissing(err) {
				return false, nil
			}
			return test(info), err
		})
	}
	return map[string]function{
		"file.file_exists":      is(view.Stat, host.Info.IsFile),
		"file.directory_exists": is(view.Stat, host.Info.IsDir),
		"file.is_link":          is(view.Lstat, host.Info.IsLink),
		"file.read":             onPath(func(name string) (value.Value, error) { return view.ReadFile(name) }),
		"file.readlink":         n.readLink,
		"file.readdir": onPath(func(name string) (value.Value, error) {
			names, err := view.ReadDir(name)
			return value.Strings(append([]string{".", ".."}, names...)), err
		}),
		"file.search":         n.search,
		"file.contains_regex": n.containsRegex,
	}
}

// onPath adapts a function of one name or path, whatever Salt calls that argument.
func onPath(answer func(name string) (value.Value, error)) function {
	return func(_ context.Context, args jinja.Args) (value.Value, error) {
		all := append(args.Keywords.Values(), args.Positional...)
		if len(all) != 1 {
			return nil, errors.New("it takes one argument")
		}
		name, err := arguments.Scalar(all[0])
		if err != nil {
			return nil, err
		}
		return answer(name)
	}
}

func (n *Node) readLink(_ context.Context, args jinja.Args) (value.Value, error) {
	var name string
	var canonical bool
	if err := args.Unpack("path", &name, "canonicalize?", &canonical); err != nil {
		return nil, err
	}
	info, err := n.host.View().Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.IsLink():
		return nil, errors.New(name + " is not a link")
	case canonical:
		return n.host.View().Resolve(name)
	}
	return info.Target, nil
}
