package alternatives

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// program has this name on Debian and on Red Hat, and both print --display much alike.
const program = "update-alternatives"

// group is the alternatives of one name.
type group struct {
	name, current string
	link          string // empty where --display does not give it
	manual        bool
	predicted     bool // an earlier state of this dry run will have made its links
	priorities    map[string]int
}

// groupKey is the key of the fact that predicts a group.
type groupKey string

var (
	manualLine  = regexp.MustCompile(`^.* - (manual mode|status is manual)`)
	currentLine = regexp.MustCompile(`(?m)^\s+link currently points to (.*)$`)
	linkLine    = regexp.MustCompile(`(?m)^\s+link \S+ is (/.*)$`)
	choiceLine  = regexp.MustCompile(`(?m)^(/.*) - (?:family \S+ )?priority (-?\d+)$`)
)

// load returns the caller's own copy of a group, which is empty if the system has none.
func load(ctx context.Context, env *state.Env, name string) (*group, error) {
	if err := edit.Word("name", name); err != nil {
		return nil, err
	}
	if strings.Contains(name, "/") {
		return nil, arguments.Invalid("name", "the name of a group must not hold a slash")
	}
	if g, predicted := host.Fact[group](env.Host.View, groupKey(name)); predicted {
		g.priorities, g.predicted = maps.Clone(g.priorities), true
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
	if parts := linkLine.FindStringSubmatch(result.Stdout); parts != nil {
		g.link = parts[1]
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

// isLinked reports whether a link leads to the selected alternative. It fails for a file in the link's place,
// which update-alternatives would leave there with only a warning.
func (g *group) isLinked(view host.View, link string) (bool, error) {
	info, err := view.Lstat(link)
	switch {
	case host.IsMissing(err):
		return g.predicted, nil
	case err != nil:
		return false, err
	case !info.IsLink():
		return false, state.Missing("%s is not a link, so it cannot lead to an alternative; move it away first", link)
	case g.predicted || g.current == "":
		return g.predicted, nil
	}
	reached, _ := view.Resolve(link) // one that leads nowhere is made anew
	selected, err := view.Resolve(g.current)
	return reached == selected, err
}

// relink selects again what is selected. Another --install would drop the alternative's slave links.
func (g *group) relink(env *state.Env) {
	if _, registered := g.priorities[g.current]; g.manual && registered {
		g.propose(env, "--set", g.name, g.current)
		return
	}
	g.manual = false
	g.propose(env, "--auto", g.name)
}
