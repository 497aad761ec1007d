package jobview

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/markup"
)

const hostile = "</pre><script>x</script>\n```\n@all \x1b[2J\x00"

func failedNode(id, comment string) namedNode {
	return namedNode{id, report.Node{Status: report.NodeFailed, States: []report.State{
		{ID: "fine", Function: "test.nop", Name: "fine", Status: report.OK},
		{ID: "start", SLS: "app", Function: "cmd.run", Name: "start", Status: report.Failed, Comment: comment, DurationMS: 1500},
		{ID: "after", Function: "cmd.run", Name: "after", Status: report.Blocked},
	}}}
}

func wideNode(id string, states, lines, width int) namedNode {
	node := bare(id, report.NodeChanged)
	for i := range states {
		node.States = append(node.States, report.State{
			ID: fmt.Sprint("file", i), Function: "file.managed", Status: report.Changed,
			Changes: report.Changes{"diff": strings.Repeat("+"+strings.Repeat(id, width/len(id))+"\n", lines)},
		})
	}
	return node
}

func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%.6000s", part, text)
		}
	}
}

func TestMarkdownStartsWithFailuresAndKeepsTextAsText(t *testing.T) {
	got, code := show(t, "-o markdown", finishedJob(report.JobFailed), changedNode("w1", 1), failedNode("w3", hostile), changedNode("w2", 2))
	inOrder(t, got, "### Job 7 failed in 1.2s. 3 nodes: 2 changed, 1 failed.", "#### `w3`: failed", "**failed** `start` `cmd.run (in app)`",
		"````text\n</pre><script>x</script>\n```\n@all \\x1b[2J\\x00\n````\n", "#### `w1, w2`: changed", "mode: 0644 -> 0600", "```diff\n", "+new\\r\n```")
	if code != cli.Failed {
		t.Errorf("exit code %d", code)
	}
}

func TestMarkdownFitsACommentAndNeverLosesAFailure(t *testing.T) {
	for _, size := range []struct{ nodes, states, lines, width int }{{1, 1, 5000, 20}, {1, 3000, 1, 20}, {30, 20, 10, 20}, {4200, 1, 1, 9}, {10, 1, 9, 100000}} {
		var nodes []namedNode
		for i := range size.nodes {
			nodes = append(nodes, wideNode(fmt.Sprint("w", i), size.states, size.lines, size.width))
		}
		got, _ := show(t, "-o markdown", finishedJob(report.JobFailed), append(nodes, failedNode("z", "no such unit"))...)
		if len(got) > markup.CommentLimit || !strings.Contains(got, "left out") && !strings.Contains(got, "Cut to fit") {
			t.Errorf("%+v: %d bytes, ending %q", size, len(got), got[len(got)-300:])
		}
		inOrder(t, got, "`z`: failed", "no such unit", "`w0`: changed")
	}
}

func TestHTMLHasOnePanelForEachResultAndATileForEachNode(t *testing.T) {
	got, _ := show(t, "-o html", finishedJob(report.JobFailed), changedNode("w10", 1), failedNode("<b>", hostile), changedNode("w2", 2))
	inOrder(t, got, `id="p1"`, "&lt;/pre&gt;&lt;script&gt;", `id="p2"`, "<b>w2, w10</b>", `<span class="bad">--- old`,
		"1 failed", "2 changed", `data-panels="p1">&lt;b&gt;<`, `data-panels="p2">w2<`, `data-panels="p2">w10<`)
	if strings.Count(got, "<script>") != 1 || strings.Contains(got, `id="p3"`) {
		t.Errorf("too many scripts or panels:\n%s", got)
	}
}

func TestHTMLIsWrittenBeforeALargeJobEnds(t *testing.T) {
	cmd, flags, out := command(t, "-o html")
	r := flags.Open(cmd, Head{Job: finishedJob(report.JobSucceeded)})
	for i := 0; out.Len() < maxHeldText/2; i++ {
		node := wideNode(fmt.Sprint("w", i), 1, 9, 100000)
		if err := r.Node(node.id, node.Node); err != nil || i > 20 {
			t.Fatalf("%d bytes after %d nodes: %v", out.Len(), i, err)
		}
	}
}

func TestJUnitFailsWheneverTheJobDoes(t *testing.T) {
	interrupted := changedNode("w", 1)
	interrupted.Status = report.NodeInterrupted
	for _, test := range []struct {
		job  report.JobStatus
		node namedNode
		want string // suite:tests/failures/errors/skipped
	}{
		{report.JobSucceeded, changedNode("w", 1), "w:3/0/0/0 "},
		{report.JobFailed, failedNode("w", hostile), "w:3/1/0/1 "},
		{report.JobFailed, brokenNode("w"), "w:1/0/1/0 "},
		{report.JobFailed, bare("w", report.NodeUnreachable), "w:1/0/1/0 "},
		{report.JobFailed, interrupted, "w:4/0/1/0 "},
		{report.JobRunning, changedNode("w", 1), "w:3/0/0/0 kmaster:1/0/1/0 "},
	} {
		text, _ := show(t, "-o junit", finishedJob(test.job), test.node)
		var parsed struct {
			Suites []junitSuite `xml:"testsuite"`
		}
		if err := xml.Unmarshal([]byte(text), &parsed); err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		got := ""
		for _, s := range parsed.Suites {
			got += fmt.Sprintf("%s:%d/%d/%d/%d ", s.Name, len(s.Cases), s.Failures, s.Errors, s.Skipped)
		}
		if got != test.want {
			t.Errorf("got %s, want %s in:\n%s", got, test.want, text)
		}
	}
	text, _ := show(t, "-o junit", finishedJob(report.JobFailed), failedNode("w", "a < b"))
	inOrder(t, text, `<testcase classname="w" name="start (cmd.run (in app))" time="1.500">`, `<failure message="a &lt; b">`)
}

func TestOrphansShowInEveryFormatForPeople(t *testing.T) {
	node := bare("w1", report.NodeOK)
	node.Orphans = []report.Orphan{
		{Path: "/etc/old", Type: "file", SLS: "app"},
		{Path: "/etc/edited\x1b", Type: "file", SLS: "app", Kept: "its mode has been modified"},
		{Path: "/etc/gone", Type: "link", SLS: "app", Pruned: true},
	}
	for _, format := range []string{"text", "markdown", "html", "junit"} {
		got, code := show(t, "--exit-code -o "+format, finishedJob(report.JobSucceeded), node)
		inOrder(t, got, "/etc/old (a file from app; --prune removes it)", `/etc/edited\x1b (a file from app; --prune keeps it: its mode has been modified)`)
		if strings.Contains(got, "/etc/gone") || code != cli.OK {
			t.Errorf("%s: exit code %d:\n%s", format, code, got)
		}
	}
}
