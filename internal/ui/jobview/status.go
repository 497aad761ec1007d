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

// nodeRebooting is what people are shown in place of running. To scripts, which wait while a node is that, it is a field.
const nodeRebooting report.NodeStatus = "rebooting"

// shownAs returns a node as a format has it.
func shownAs(format string, node report.Node) report.Node {
	if node.Rebooting && format != cli.JSON && format != saltFormat {
		node.Status = nodeRebooting
	}
	if slices.Contains([]string{markdownFormat, htmlFormat, junitFormat}, format) { // made for publishing
		node = node.Public()
	}
	return node
}

// statusCounts counts nodes by status.
type statusCounts map[report.NodeStatus]int

// code is the one place where a job's outcome becomes an exit code.
func (t statusCounts) code(job report.Job, changesCount bool) cli.Code {
	code := cli.OK
	for status := range t {
		if status != report.NodeChanged || changesCount {
			code = cli.Worst(code, infoOf(status).code)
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

// statusInfo is the exit code, the colour and the place in a report of a node's status.
type statusInfo struct {
	code  cli.Code
	style console.Style
	rank  int // reports end with what needs attention most, which a terminal shows last
}

func infoOf(status report.NodeStatus) statusInfo {
	switch status {
	case report.NodeOK:
		return statusInfo{cli.OK, console.Green, 0}
	case report.NodeChanged:
		return statusInfo{cli.Changes, console.Yellow, 1}
	case report.NodePending, report.NodeRunning, nodeRebooting:
		return statusInfo{cli.Unknown, console.Cyan, 2}
	case report.NodeSkipped, report.NodeUnreachable, report.NodeInterrupted:
		return statusInfo{cli.Incomplete, console.Magenta, 3}
	default: // failed, rolled back, or a status from a newer master
		return statusInfo{cli.Failed, console.Red, 4}
	}
}

func compareStatuses(a, b report.NodeStatus) int {
	if byRank := infoOf(a).rank - infoOf(b).rank; byRank != 0 {
		return byRank
	}
	return strings.Compare(string(a), string(b))
}

func (t statusCounts) total() int {
	total := 0
	for _, count := range t {
		total += count
	}
	return total
}

// describe returns, say, "3 ok, 1 failed".
func (t statusCounts) describe(style textStyle) string {
	var parts []string
	for _, status := range slices.SortedFunc(maps.Keys(t), compareStatuses) {
		parts = append(parts, style.Paint(infoOf(status).style, fmt.Sprintf("%d %s", t[status], style.label(string(status)))))
	}
	return strings.Join(parts, ", ")
}

// DescribeCounts words a job's numbers of nodes by status, as its report's last line does.
func DescribeCounts(head Head, counts map[report.NodeStatus]int) string {
	nodes := statusCounts(maps.Clone(counts))
	maps.DeleteFunc(nodes, func(_ report.NodeStatus, count int) bool { return count == 0 })
	return nodes.describe(textStyle{dryRun: head.DryRun, command: head.Command, call: head.Call})
}
