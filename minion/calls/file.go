package calls

import (
	"context"
	"errors"
	"path"

	"kmaster/internal/jinja"
	"kmaster/internal/pyre"
	"kmaster/internal/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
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
		"file.readlink": onPath(func(name string) (value.Value, error) {
			info, err := view.Lstat(name)
			if err == nil && !info.IsLink() {
				err = errors.New(name + " is not a link")
			}
			return info.Target, err
		}),
		"file.readdir": onPath(func(name string) (value.Value, error) {
			names, err := view.ReadDir(name)
			return value.Strings(append([]string{".", ".."}, names...)), err
		}),
		"file.get_mode": onPath(func(name string) (value.Value, error) {
			info, err := view.Stat(name)
			return state.Octal(info.Mode), err
		}),
		"file.search":         n.search,
		"file.contains_regex": n.search,
	}
}

// onPath adapts a function of one name or path, whatever Salt calls that argument.
func onPath(answer func(name string) (value.Value, error)) function {
	return func(_ context.Context, args jinja.Args) (value.Value, error) {
		all := append(args.Keywords.Values(), args.Positional...)
		if len(all) != 1 {
			return nil, errors.New("it takes one argument")
		}
		name, err := state.Scalar(all[0])
		if err != nil {
			return nil, err
		}
		return answer(name)
	}
}

func (n *Node) search(_ context.Context, args jinja.Args) (value.Value, error) {
	var name, expression string
	var mayLack, multiline bool // a missing file never matches, and ^ and $ always match at each line
	if len(args.Positional) > 2 {
		return nil, errors.New("give the arguments after the pattern by name") // Salt's next is flags
	}
	if err := args.Unpack("path", &name, "pattern", &expression, "ignore_if_missing?", &mayLack, "multiline?", &multiline); err != nil {
		return nil, err
	}
	text, err := n.host.View().ReadFile(name)
	if host.IsMissing(err) {
		return false, nil
	} else if err != nil {
		return nil, err
	}
	pattern, err := pyre.Compile(expression, pyre.Multiline)
	if err != nil {
		return nil, err
	}
	match, err := pattern.Search(text)
	return match != nil, err
}
