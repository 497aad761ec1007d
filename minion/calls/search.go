package calls

import (
	"context"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
)

func (n *Node) search(ctx context.Context, args jinja.Args) (value.Value, error) {
	var name, expression string
	var given value.Value
	var multiline bool
	if err := args.Unpack("path", &name, "pattern", &expression, "flags?", &given, "multiline?", &multiline); err != nil {
		return nil, err
	}
	names, err := arguments.Scalars(given)
	if err != nil {
		return nil, err
	}
	flags, err := re.ParseFlags(names)
	if err != nil {
		return nil, err
	}
	if multiline || given == nil {
		flags |= re.Multiline
	}
	pattern, err := re.CompileContext(ctx, expression, flags)
	if err != nil {
		return nil, err
	}
	text, err := n.host.View().ReadFile(name)
	if host.IsMissing(err) {
		return false, nil
	} else if err != nil {
		return nil, err
	}
	match, err := pattern.Search(text)
	return match != nil, err
}

// containsRegex searches each line by itself.
func (n *Node) containsRegex(ctx context.Context, args jinja.Args) (value.Value, error) {
	var name, expression, leading string
	if err := args.Unpack("path", &name, "regex", &expression, "lchar?", &leading); err != nil {
		return nil, err
	}
	pattern, err := re.CompileContext(ctx, expression, 0)
	if err != nil {
		return nil, err
	}
	text, err := n.host.View().ReadFile(name)
	if host.IsMissing(err) {
		return false, nil
	}
	for line := range strings.Lines(text) {
		if match, err := pattern.Search(strings.TrimLeft(line, leading)); match != nil || err != nil {
			return match != nil, err
		}
	}
	return false, err
}
