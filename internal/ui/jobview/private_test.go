package jobview

import (
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/cli"
)

var madeForPublishing = map[string]bool{"text": false, "json": false, "salt": false, "markdown": true, "html": true, "junit": true}

func TestFormatsForPublishingHaveNoPrivateText(t *testing.T) {
	for _, state := range []report.State{
		{ID: "conf", Function: "file.managed", Status: report.Changed, Changes: report.Changes{"diff": "@@ -1 +1 @@\n+quokka\n"}, PrivateChanges: true},
		{ID: "conf", Function: "file.managed", Status: report.Failed, Comment: "bad line: quokka", PrivateComment: true},
		{ID: report.ExecID, Function: report.ExecFunction, Name: "echo quokka", Status: report.Changed, Changes: report.Changes{"stdout": "quokka"}, PrivateChanges: true},
	} {
		node := report.Node{States: []report.State{state}}
		node.DeriveStatus()
		for format, public := range madeForPublishing {
			got, _ := show(t, "-o "+format, finishedJob(report.JobFailed), namedNode{"w1", node})
			if strings.Contains(got, "quokka") == public || strings.Contains(got, "private: 1 line") != public {
				t.Errorf("%s:\n%s", format, got)
			}
		}
	}
}

func TestAJobsOwnErrorShowsInEveryFormatAndFailsIt(t *testing.T) {
	for _, status := range []report.JobStatus{report.JobFailed, report.JobSucceeded} {
		job := finishedJob(status)
		job.Error = "nothing read the key"
		for format := range madeForPublishing {
			for _, node := range []namedNode{changedNode("w1", 1), failedNode("w1", "broken")} {
				if got, code := show(t, "-o "+format, job, node); !strings.Contains(got, job.Error) || code != cli.Failed {
					t.Errorf("%s, exit code %d:\n%s", format, code, got)
				}
			}
		}
	}
}
