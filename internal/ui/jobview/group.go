package jobview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/console"
)

// group is the nodes that show the same result. They may differ in how many states are folded away: one edit to a
// file that every role has is still one diff to read.
type group struct {
	result
	shown       report.Node // the first node, with only the states that are listed
	ids         []string
	least, most map[report.StateStatus]int
}

// countedStatuses is in the order shown.
var countedStatuses = []report.StateStatus{report.Failed, report.Blocked, report.Changed, report.Unknown, report.Skipped, report.OK}

type result struct {
	status report.NodeStatus
	text   string
}

// grouping gathers nodes into groups.
type grouping struct {
	style  textStyle
	nodes  int // that the job has
	groups map[result]*group
	held   int // bytes of text in groups
}

func newGrouping(head Head, painter console.Painter, verbose bool) *grouping {
	style := textStyle{Painter: painter, verbose: verbose, dryRun: head.DryRun, command: head.Command, call: head.Call}
	return &grouping{style: style, nodes: head.Nodes, groups: map[result]*group{}}
}

// add reports whether it is time to take the groups.
func (g *grouping) add(id string, node report.Node) (full bool) {
	key := result{node.Status, describeNode(node, g.style)}
	if g.groups[key] == nil {
		shown := node
		shown.States = nil
		for _, state := range node.States {
			if g.style.lists(state) {
				shown.States = append(shown.States, state)
			}
		}
		g.groups[key] = &group{result: key, shown: shown, least: map[report.StateStatus]int{}, most: map[report.StateStatus]int{}}
		g.held += len(key.text)
	}
	g.groups[key].add(id, node.States)
	return g.held > maxHeldText
}

// take hands over the groups so far, with what needs attention most at the end.
func (g *grouping) take() []*group {
	for _, nodes := range g.groups {
		slices.SortFunc(nodes.ids, compareIDs)
	}
	groups := slices.SortedFunc(maps.Values(g.groups), func(a, b *group) int {
		return cmp.Or(compareStatuses(a.status, b.status), compareIDs(a.ids[0], b.ids[0]))
	})
	clear(g.groups)
	g.held = 0
	return groups
}

func (g *group) add(id string, states []report.State) {
	counts := map[report.StateStatus]int{}
	for _, state := range states {
		counts[state.Status]++
	}
	for _, status := range countedStatuses {
		if len(g.ids) == 0 || counts[status] < g.least[status] {
			g.least[status] = counts[status]
		}
		g.most[status] = max(g.most[status], counts[status])
	}
	g.ids = append(g.ids, id)
}

// counts returns, say, "1 changed, 12-16 unchanged".
func (g *group) counts(style textStyle) string {
	var parts []string
	for _, status := range countedStatuses {
		label := style.label(string(status))
		if status == report.OK {
			label = "unchanged"
		}
		switch least, most := g.least[status], g.most[status]; {
		case least < most:
			parts = append(parts, fmt.Sprintf("%d-%d %s", least, most, label))
		case most > 0:
			parts = append(parts, fmt.Sprintf("%d %s", most, label))
		}
	}
	return strings.Join(parts, ", ")
}
