package git

import (
	"context"
	"regexp"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

type fetchFunc struct {
	subcommand
	Remote   string   `arg:"remote"`
	RefSpecs []string `arg:"refspecs"`
	Identity []string `arg:"identity"`
}

func (f *fetchFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	var operands []string
	if f.Remote != "" {
		operands = []string{f.Remote}
	} else if len(f.RefSpecs) > 0 {
		return state.Plan{}, arguments.Invalid("refspecs", "they need a remote")
	}
	for _, specs := range f.RefSpecs {
		operands = append(operands, strings.Split(specs, ",")...)
	}
	if err := edit.Operand("remote or refspecs", operands...); err != nil {
		return state.Plan{}, err
	}
	return state.Plan{}, f.propose(ctx, env, access{Identity: f.Identity}, "fetch", operands)
}

// fetchedRef matches a line of git fetch: the old and the new commit or else a word on the change, and then the name.
var fetchedRef = regexp.MustCompile(`(?m)^ . (?:([[:xdigit:]]+)\.{2,3}([[:xdigit:]]+)|\[(new branch|new tag|tag update)\]) +(\S+) +->`)

func (f *fetchFunc) Result(context.Context, *host.Live) (value.Value, error) {
	headings := map[string]string{"new branch": "new branches", "new tag": "new tags", "tag update": "updated tags"}
	answer, moved, listed := value.NewDict(), value.NewDict(), map[string][]string{}
	for _, line := range fetchedRef.FindAllStringSubmatch(f.output, -1) {
		if heading := headings[line[3]]; heading != "" {
			listed[heading] = append(listed[heading], line[4])
			answer.Set(heading, value.Strings(listed[heading]))
			continue
		}
		moved.Set(line[4], value.NewDict("old", line[1], "new", line[2]))
		answer.Set("updated branches", moved)
	}
	return answer, nil
}
