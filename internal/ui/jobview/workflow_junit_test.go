package jobview_test

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/jobview"
	"kmaster/test/must"
)

// printStep returns the report of a workflow whose one step has these nodes.
func printStep(t *testing.T, format string, job report.JobStatus, status report.StepStatus, nodes ...report.Node) string {
	t.Helper()
	var out strings.Builder
	cmd := &cobra.Command{}
	cmd.SetOut(&out)
	flags := jobview.AddFlags(cmd)
	must.Succeed(t, cmd.Flags().Set("output", format))
	workflow, step := report.Workflow{Job: report.Job{Status: job}}, report.Step{ID: "patch", Status: status}
	r := flags.OpenWorkflow(cmd, workflow, 1)
	must.Succeed(t, r.StartStep(step))
	r.OpenJob(jobview.Head{Nodes: len(nodes)})
	for i, node := range nodes {
		must.Succeed(t, r.Node(string(rune('a'+i)), node))
	}
	must.Succeed(t, r.EndStep(step))
	must.Get(r.End(workflow, []report.Step{step}))
	return out.String()
}

func TestJUnitFailsOnlyForWhatAStepDoesNotAllow(t *testing.T) {
	nodes := []report.Node{
		{Status: report.NodeFailed, States: []report.State{{ID: "x", Status: report.Failed, Comment: "no such package"}}},
		{Status: report.NodeUnreachable}, {Status: report.NodeOK},
	}
	type counts struct{ failures, errors, skipped int }
	for status, want := range map[report.StepStatus]counts{report.StepChanged: {0, 0, 2}, report.StepFailed: {2, 1, 0}} {
		job := report.JobSucceeded
		if status == report.StepFailed {
			job = report.JobFailed
		}
		text := printStep(t, "junit", job, status, nodes...)
		var document struct {
			Suites []struct {
				Failures int `xml:"failures,attr"`
				Errors   int `xml:"errors,attr"`
				Skipped  int `xml:"skipped,attr"`
			} `xml:"testsuite"`
		}
		must.Succeed(t, xml.Unmarshal([]byte(text), &document))
		var got counts
		for _, suite := range document.Suites {
			got = counts{got.failures + suite.Failures, got.errors + suite.Errors, got.skipped + suite.Skipped}
		}
		must.Equal(t, "the suites' counts", got, want)
		must.Equal(t, "the cases", counts{strings.Count(text, "<failure"), strings.Count(text, "<error"), strings.Count(text, "<skipped")}, want)
		must.Equal(t, "the cause is kept", strings.Contains(text, "no such package"), true)
	}
}

func TestPeopleSeeARebootingNodeAsSuchAndScriptsAsRunning(t *testing.T) {
	for format, want := range map[string]string{"text": "a: rebooting", "markdown": "rebooting", "json": `"rebooting": true`} {
		text := printStep(t, format, report.JobRunning, report.StepRunning, report.Node{Status: report.NodeRunning, Rebooting: true})
		if !strings.Contains(text, want) || strings.Contains(text, `"status": "rebooting"`) {
			t.Errorf("want %q in %s", want, text)
		}
	}
}
