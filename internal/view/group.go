package view

import (
	"fmt"
	"strings"

	"kmaster/internal/report"
)

// group is the nodes that show the same result. They may differ in how many states are folded away: one edit to a
// file that every role has is still one diff to read.
type group struct {
	ids         []string
	least, most map[report.StateStatus]int
}

// countedStatuses is in the order shown.
var countedStatuses = []report.StateStatus{report.Failed, report.Blocked, report.Changed, report.Unknown, report.Skipped, report.OK}

func newGroup() *group {
	return &group{least: map[report.StateStatus]int{}, most: map[report.StateStatus]int{}}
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
