package jobview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// tally counts nodes by status.
type tally map[report.NodeStatus]int

// code is the one place where a job's outcome becomes an exit code.
func (t tally) code(job report.Job, changesCount bool) cli.Code {
	code := cli.OK
	for status := range t {
		if status != report.NodeChanged || changesCount {
			code = cli.Worst(code, meaningOf(status).code)
		}
	}
	switch {
	case job.Status == report.JobRunning || job.Status == report.JobPaused:
		return cli.Unknown
	case len(t) == 0, job.Error != "", job.Status == report.JobCancelled, job.Status != report.JobSucceeded && (code == cli.OK || code == cli.Changes):
		return cli.Failed
	}
	return code
}

// meaning is what a node's status stands for.
type meaning struct {
	code  cli.Code
	style console.Style
	rank  int // reports end with what needs attention most, where the eye lands
}

func meaningOf(status report.NodeStatus) meaning {
	switch status {
	case report.NodeOK:
		return meaning{cli.OK, console.Green, 0}
	case report.NodeChanged:
		return meaning{cli.Changes, console.Yellow, 1}
	case report.NodePending, report.NodeRunning:
		return meaning{cli.Unknown, console.Cyan, 2}
	case report.NodeSkipped, report.NodeUnreachable, report.NodeInterrupted:
		return meaning{cli.Incomplete, console.Magenta, 3}
	default: // failed, rolled back, or a status from a newer master
		return meaning{cli.Failed, console.Red, 4}
	}
}

func compareStatuses(a, b report.NodeStatus) int {
	if byRank := meaningOf(a).rank - meaningOf(b).rank; byRank != 0 {
		return byRank
	}
	return strings.Compare(string(a), string(b))
}

func (t tally) total() int {
	total := 0
	for _, count := range t {
		total += count
	}
	return total
}

// describe returns, say, "3 ok, 1 failed".
func (t tally) describe(style textStyle) string {
	var parts []string
	for _, status := range slices.SortedFunc(maps.Keys(t), compareStatuses) {
		parts = append(parts, style.Paint(meaningOf(status).style, fmt.Sprintf("%d %s", t[status], style.label(string(status)))))
	}
	return strings.Join(parts, ", ")
}

// DescribeCounts words a job's numbers of nodes by status, as its report's last line does.
func DescribeCounts(head Head, counts map[report.NodeStatus]int) string {
	nodes := tally(maps.Clone(counts))
	maps.DeleteFunc(nodes, func(_ report.NodeStatus, count int) bool { return count == 0 })
	return nodes.describe(textStyle{dryRun: head.DryRun, command: head.Command})
}
