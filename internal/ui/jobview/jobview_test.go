package jobview

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

type namedNode struct {
	id string
	report.Node
}

func finishedJob(status report.JobStatus) report.Job {
	started := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	return report.Job{ID: "7", Status: status, User: "admin", Revision: "abc", Started: started, Finished: started.Add(1234 * time.Millisecond)}
}

func command(t *testing.T, args string) (*cobra.Command, *Flags, *bytes.Buffer) {
	t.Helper()
	cmd, out := &cobra.Command{}, &bytes.Buffer{}
	cmd.SetOut(out)
	flags := AddFlags(cmd)
	if err := cmd.ParseFlags(strings.Fields(args)); err != nil {
		t.Fatal(err)
	}
	return cmd, flags, out
}

func show(t *testing.T, args string, job report.Job, nodes ...namedNode) (string, cli.Code) {
	t.Helper()
	cmd, flags, out := command(t, args)
	r := flags.Open(cmd, Head{Job: job})
	for _, node := range nodes {
		if err := r.Node(node.id, node.Node); err != nil {
			t.Fatal(err)
		}
	}
	if err := r.End(job); err != nil {
		t.Fatal(err)
	}
	return out.String(), r.Code(job)
}

func changedNode(id string, pid int) namedNode {
	return namedNode{id, report.Node{Status: report.NodeChanged, States: []report.State{
		{ID: "pkgs", SLS: "base", Function: "pkg.installed", Name: "pkgs", Status: report.OK, Comment: "Installed already"},
		{ID: "conf", SLS: "app", Function: "file.managed", Name: "/etc/app", Status: report.Changed, DurationMS: float64(pid), Changes: report.Changes{
			"diff": "--- \n+++ \n@@ -1 +1 @@\n--- old\n+new\r\n", "mode": map[string]any{"old": "0644", "new": "0600"},
		}},
		{ID: "reload", SLS: "app", Function: "cmd.run", Name: "reload", Status: report.Changed, Changes: report.Changes{
			"cmd": "reload", "pid": pid, "retcode": 0, "stdout": "one\ntwo\n", "stderr": "", "units": []string{"a", "b"},
		}},
	}}}
}

func brokenNode(id string) namedNode {
	return namedNode{id, report.Node{Status: report.NodeFailed, Errors: diag.List{diag.At(diag.Pos{File: "states/app.sls", Line: 3}, "no such key")}}}
}

func bare(id string, status report.NodeStatus) namedNode {
	return namedNode{id, report.Node{Status: status}}
}

func TestTextGroupsEqualResultsAndEndsWithFailures(t *testing.T) {
	larger := changedNode("w10", 1)
	larger.States = append(larger.States, report.State{ID: "more", Status: report.OK})
	got, _ := show(t, "", finishedJob(report.JobFailed),
		brokenNode("a"), larger, bare("gone", report.NodeUnreachable), changedNode("w2", 2))
	want := `w2, w10: changed
  changed  conf  file.managed /etc/app
      mode: 0644 -> 0600
      @@ -1 +1 @@
      --- old
      +new\r
  changed  reload  cmd.run
      stdout:
        one
        two
      units: ["a", "b"]
  2 changed, 1-2 unchanged

gone: unreachable

a: failed
  error: states/app.sls:3: no such key

Job 7 failed in 1.2s. 4 nodes: 2 changed, 1 unreachable, 1 failed.
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestTextNamesEveryTroubledNodeAndTheRestOnRequest(t *testing.T) {
	var nodes []namedNode
	for i := range 20 {
		nodes = append(nodes, changedNode(fmt.Sprint("w", i), i), bare(fmt.Sprint("gone", i), report.NodeUnreachable))
	}
	brief, _ := show(t, "", finishedJob(report.JobFailed), nodes...)
	verbose, _ := show(t, "--verbose", finishedJob(report.JobFailed), nodes...)
	if !strings.Contains(brief, "w11 and 8 more: changed") || !strings.Contains(brief, "gone19: unreachable") || strings.Contains(brief, "pkgs") {
		t.Errorf("brief:\n%s", brief)
	}
	if !strings.Contains(verbose, "w19: changed") || !strings.Contains(verbose, "ok       pkgs  pkg.installed\n      Installed already") {
		t.Errorf("verbose:\n%s", verbose)
	}
}

func TestTextSaysHowMuchOfAnUnfinishedJobItCovers(t *testing.T) {
	cmd, flags, out := command(t, "")
	job := report.Job{ID: "7", Status: report.JobRunning}
	r := flags.Open(cmd, Head{Job: job, Nodes: 3})
	if err := errors.Join(r.Node("w1", report.Node{Status: report.NodeOK}), r.End(job)); err != nil {
		t.Fatal(err)
	}
	if want := "w1: ok\n\nJob 7 is running. 1 of 3 nodes so far: 1 ok.\n"; out.String() != want {
		t.Errorf("got %q, want %q", out, want)
	}
}

func TestTextColoursDiffs(t *testing.T) {
	got := describeNode(changedNode("w", 1).Node, textStyle{Painter: console.Painter{Colour: true}})
	if !strings.Contains(got, "\x1b[31m--- old\x1b[0m\n") || !strings.Contains(got, "\x1b[32m+new\\r\x1b[0m\n") {
		t.Errorf("got %q", got)
	}
}

func TestUsersTextCannotSteerTheTerminalOrForgeALine(t *testing.T) {
	const text = "x\x1b[2J\r\u009b\nforged"
	problems := diag.List{diag.At(diag.Pos{File: text}, "%s", text)}
	got, _ := show(t, "-v", report.Job{ID: text, Status: text}, namedNode{text, report.Node{
		Status: text, Errors: problems, Warnings: problems,
		States: []report.State{
			{ID: text, Function: text, Name: "n" + text, Status: text, Comment: text},
			{SLS: text, Status: report.Failed, Changes: report.Changes{
				"diff": text, text: text, "list": []any{text}, "map": map[string]any{text: map[string]any{"old": text, "new": text}},
			}},
		},
	}})
	if strings.ContainsAny(got, "\x1b\r\u009b") || strings.Contains(got, "\nforged") {
		t.Errorf("got %q", got)
	}
}

func TestNoFormatHoldsAFleetsDetail(t *testing.T) {
	const size = 1 << 16
	for format, allowed := range map[string]int{"text": maxHeldText, "json": 0, "salt": 0} {
		nodes := allowed/size + 3
		cmd, flags, out := command(t, "-o "+format)
		r := flags.Open(cmd, Head{})
		for i := range nodes {
			state := report.State{Status: report.Changed, Comment: fmt.Sprint(i, strings.Repeat("x", size))}
			if err := r.Node(fmt.Sprint(i), report.Node{Status: report.NodeChanged, States: []report.State{state}}); err != nil {
				t.Fatal(err)
			}
		}
		if held := nodes*size - out.Len(); held > allowed {
			t.Errorf("%s holds %d bytes", format, held)
		}
	}
}

func assertJSON(t *testing.T, got, want string) {
	t.Helper()
	var gotValue, wantValue any
	if err := json.Unmarshal([]byte(got), &gotValue); err != nil {
		t.Fatalf("%v in:\n%s", err, got)
	}
	if err := json.Unmarshal([]byte(want), &wantValue); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(gotValue, wantValue) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestJSONHasNoNulls(t *testing.T) {
	const head = `"job": "7", "status": "failed", "user": "admin", "revision": "abc", "dry_run": false,
		"started": "2026-01-02T03:04:05Z", "finished": "2026-01-02T03:04:06.234Z"`
	got, _ := show(t, "-o json", finishedJob(report.JobFailed))
	assertJSON(t, got, `{`+head+`, "nodes": {}}`)

	got, _ = show(t, "-o json", finishedJob(report.JobFailed), brokenNode(`a"`), namedNode{"b", report.Node{
		Status: report.NodeOK, States: []report.State{{ID: "i", SLS: "s", Function: "test.nop", Name: "n", Status: report.OK, DurationMS: 1.5}},
	}})
	assertJSON(t, got, `{`+head+`, "nodes": {
		"a\"": {"status": "failed", "errors": [{"file": "states/app.sls", "line": 3, "message": "no such key"}], "warnings": [], "states": [], "orphans": []},
		"b": {"status": "ok", "errors": [], "warnings": [], "states": [{"id": "i", "sls": "s", "function": "test.nop", "name": "n",
			"status": "ok", "comment": "", "changes": {}, "duration_ms": 1.5}], "orphans": []}}}`)
}

func TestSaltFormat(t *testing.T) {
	states := []report.State{{ID: "i", SLS: "s", Function: "file.managed", Name: "/n", Status: report.OK, Comment: "c", DurationMS: 2,
		Started: time.Date(2026, 1, 2, 3, 4, 5, 60000, time.UTC)}}
	got, _ := show(t, "-o salt", finishedJob(report.JobFailed), brokenNode("a"), bare("b", report.NodeUnreachable), bare("c", report.NodeOK),
		namedNode{"d", report.Node{Status: report.NodeInterrupted, States: states}})
	assertJSON(t, got, `{"a": ["states/app.sls:3: no such key"], "b": "Minion did not return. [unreachable]", "c": {}, "d": {
		"file_|-i_|-/n_|-managed": {"__id__": "i", "__run_num__": 0, "__sls__": "s", "name": "/n", "result": true, "comment": "c", "changes": {},
			"start_time": "03:04:05.000060", "duration": 2},
		"no_|-states_|-states_|-None": {"__id__": "states", "__run_num__": 1, "__sls__": "", "name": "states", "result": false,
			"comment": "The run ended as interrupted.", "changes": {}, "duration": 0}}}`)
}

func TestSaltResults(t *testing.T) {
	for _, c := range []struct {
		status report.StateStatus
		dryRun bool
		want   string
	}{
		{report.OK, true, "true"}, {report.Changed, false, "true"}, {report.Changed, true, "null"}, {report.Unknown, true, "null"},
		{report.Skipped, false, "null"}, {report.Failed, true, "false"}, {report.Blocked, false, "false"},
	} {
		got, _ := show(t, "-o salt", report.Job{DryRun: c.dryRun}, namedNode{"w", report.Node{Status: report.NodeOK, States: []report.State{{Status: c.status}}}})
		if !strings.Contains(got, `"result": `+c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestExitCodeFollowsFromTheStatuses(t *testing.T) {
	for _, c := range []struct {
		job         report.JobStatus
		nodes, args string
		want        cli.Code
	}{
		{report.JobSucceeded, "ok changed", "", 0},
		{report.JobSucceeded, "ok", "--exit-code", 0},
		{report.JobSucceeded, "ok changed", "--exit-code", 2},
		{report.JobFailed, "changed unreachable", "--exit-code", 3},
		{report.JobFailed, "ok interrupted", "", 3},
		{report.JobFailed, "changed unreachable failed", "--exit-code", 1},
		{report.JobFailed, "rolled-back skipped", "", 1},
		{report.JobFailed, "changed", "--exit-code", 1},
		{report.JobCancelled, "ok", "", 1},
		{report.JobSucceeded, "", "", 1},
		{report.JobSucceeded, "ok novel", "", 1},
		{report.JobRunning, "failed", "", 4},
	} {
		var nodes []namedNode
		for status := range strings.FieldsSeq(c.nodes) {
			nodes = append(nodes, bare(status, report.NodeStatus(status)))
		}
		if _, got := show(t, c.args, finishedJob(c.job), nodes...); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestPrintRun(t *testing.T) {
	cmd, flags, out := command(t, "--exit-code")
	err := flags.PrintRun(cmd, "w1", true, func(progress func(int, int, string)) report.Node {
		progress(0, 3, "pkgs")
		return changedNode("", 1).Node
	})
	if cli.CodeOf(err) != cli.Changes || !strings.HasPrefix(out.String(), "w1: would change\n") || !strings.Contains(out.String(), "\nDry run succeeded in ") {
		t.Errorf("%v, with:\n%s", err, out)
	}
}
