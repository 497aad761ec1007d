package apache

import (
	"context"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/tool"
)

func ask(ctx context.Context, env *hostfunc.Env, option string) (string, error) {
	program := "apache2ctl"
	if tool.Require(program) != nil {
		program = "apachectl"
	}
	return tool.Program{Argv: []string{program}}.Output(ctx, env.Host.View(), option)
}

type versionFunc struct{}

func (*versionFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	output, err := ask(ctx, env, "-v")
	first, _, _ := strings.Cut(output, "\n")
	_, version, _ := strings.Cut(first, ": ")
	return version, err
}

type modulesFunc struct{}

func (*modulesFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	output, err := ask(ctx, env, "-M")
	names := map[string][]value.Value{}
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) == 2 {
			names[fields[1]] = append(names[fields[1]], fields[0])
		}
	}
	return value.NewDict("static", value.NewList(names["(static)"]...), "shared", value.NewList(names["(shared)"]...)), err
}
