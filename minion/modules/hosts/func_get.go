package hosts

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/edit"
)

// readLines returns the address and the names of each entry, as they are written.
func readLines(env *hostfunc.Env) (lines [][]string, err error) {
	path, err := edit.Configured(env.Planning(), "hosts.file", "/etc/hosts")
	if err != nil {
		return nil, err
	}
	text, err := env.Host.View().ReadFile(path)
	if host.IsMissing(err) {
		return nil, nil
	}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 1 {
			lines = append(lines, words)
		}
	}
	return lines, err
}

type getIPFunc struct {
	Name string `arg:"host,required"`
}

func (f *getIPFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	lines, err := readLines(env)
	if at := slices.IndexFunc(lines, func(words []string) bool { return slices.Contains(words[1:], f.Name) }); at >= 0 {
		return lines[at][0], nil
	}
	return "", err
}

type getAliasFunc struct {
	Address string `arg:"ip,required"`
}

func (f *getAliasFunc) names(env *hostfunc.Env) (names []string, err error) {
	lines, err := readLines(env)
	for _, words := range lines {
		if words[0] == f.Address {
			names = append(names, words[1:]...)
		}
	}
	return names, err
}

func (f *getAliasFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	names, err := f.names(env)
	return value.Strings(names), err
}

type hasPairFunc struct {
	getAliasFunc
	Names value.Value `arg:"alias,required"`
}

func (f *hasPairFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	wanted, err := arguments.Scalars(f.Names)
	if err != nil {
		return nil, &arguments.Error{Name: "alias", Err: err}
	}
	names, err := f.names(env)
	return len(names) > 0 && !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) }), err
}
