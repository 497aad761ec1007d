package network

import (
	"context"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/tool"
	"kmaster/minion/system/process"
)

type pingFunc struct {
	Host    string      `arg:"host,required"`
	Timeout value.Value `arg:"timeout"`
	Boolean bool        `arg:"return_boolean"`
}

func (f *pingFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	argv := []string{"ping", "-c", "4"}
	if value.Truth(f.Timeout) {
		if _, err := strconv.ParseFloat(value.Str(f.Timeout), 64); err != nil {
			return nil, arguments.Invalid("timeout", "want a number of seconds")
		}
		argv = append(argv, "-W", value.Str(f.Timeout))
	}
	result, err := tool.Query(ctx, env.Planning(), process.Command{Argv: append(argv, "--", f.Host), MergeOutput: true})
	if f.Boolean {
		return result.Code == 0, err
	}
	return strings.TrimRight(result.Stdout, "\n"), err
}
