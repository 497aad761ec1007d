package alternatives

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/internal/edit"
	"kmaster/minion/internal/tool"
	"kmaster/minion/process"
	"kmaster/minion/state"
)

// program has this name on Debian and on Red Hat, and both print --display much alike.
const program = "update-alternatives"

// group is the alternatives of one name.
type group struct {
	name, current string
	manual        bool
	priorities    map[string]int
}

// groupKey is the key of the fact that predicts a group.
type groupKey string

var (
	manualLine  = regexp.MustCompile(`^.* - (manual mode|status is manual)`)
	currentLine = regexp.MustCompile(`(?m)^\s+link currently points to (.*)$`)
	choiceLine  = regexp.MustCompile(`(?m)^(/.*) - (?:family \S+ )?priority (-?\d+)$`)
)

// load returns the caller's own copy of a group, which is empty if the system has none.
func load(ctx context.Context, env *state.Env, name string) (*group, error) {
	if err := edit.Word("name", name); err != nil {
		return nil, err
	}
	if strings.Contains(name, "/") {
		return nil, state.Invalid("name", "the name of a group must not hold a slash")
	}
	if g, predicted := host.Fact[group](env.Host.View, groupKey(name)); predicted {
		g.priorities = maps.Clone(g.priorities)
		return &g, nil
	}
	result, err := tool.Query(ctx, env, process.Command{Argv: []string{program, "--display", name}})
	// Red Hat's says nothing of an unknown name.
	unknown := result.Code == 2 && (strings.TrimSpace(result.Stderr) == "" || strings.Contains(result.Stderr, "no alternatives for"))
	if err == nil && !unknown {
		err = result.Err(program)
	}
	g := &group{name: name, manual: manualLine.MatchString(result.Stdout), priorities: map[string]int{}}
	if parts := currentLine.FindStringSubmatch(result.Stdout); parts != nil {
		g.current = parts[1]
	}
	for _, parts := range choiceLine.FindAllStringSubmatch(result.Stdout, -1) {
		g.priorities[parts[1]], _ = strconv.Atoi(parts[2]) // digits, by the pattern
	}
	return g, err
}

// propose adds the command that gives the system this group, and selects as auto mode would: a tie changes nothing.
func (g *group) propose(env *state.Env, args ...string) {
	for _, path := range slices.Sorted(maps.Keys(g.priorities)) {
		if best, valid := g.priorities[g.current]; !g.manual && (!valid || g.priorities[path] > best) {
			g.current = path
		}
	}
	action := tool.Action(process.Command{Argv: append([]string{program}, args...)})
	action.Predict = func(facts host.Facts) { facts.Assume(groupKey(g.name), *g) }
	env.Host.Act(action)
}
