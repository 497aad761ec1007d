package chaos

import (
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/must"
)

func TestTheAuditOfWorkflowsFindsEachBrokenGuarantee(t *testing.T) {
	const inOrder = "w 0 start,w 0 end,w 1 start,w 1 end"
	good, interrupted := stepRun{succeeded: true, node: report.NodeChanged}, stepRun{node: report.NodeInterrupted}
	for _, c := range []struct {
		name, marks string
		first       stepRun
		want        string
	}{
		{"all is well", inOrder, good, ""},
		{"interrupted before it ran", "w 1 start,w 1 end", interrupted, ""},
		{"given up on, and ended late", "w 0 start,w 1 start,w 1 end,w 0 end", interrupted, ""},
		{"given up on, and began late", "w 1 start,w 1 end,w 0 start,w 0 end", interrupted, "began after a later step"},
		{"repeated", "w 0 start," + inOrder, good, "ran twice"},
		{"repeated after an interruption", "w 0 start," + inOrder, interrupted, "ran twice"},
		{"never ran", "w 1 start,w 1 end", good, "is lost"},
		{"never ended", "w 0 start,w 1 start,w 1 end", good, "is lost"},
		{"never tried", "w 1 start,w 1 end", stepRun{}, "is lost"},
		{"swapped", "w 1 start,w 1 end,w 0 start,w 0 end", good, "out of order"},
		{"overlapping", "w 0 start,w 1 start,w 0 end,w 1 end", good, "out of order"},
		{"unreachable and run", inOrder, stepRun{node: report.NodeUnreachable}, "must never run"},
		{"failed", "w 1 start,w 1 end", stepRun{node: report.NodeFailed}, "no fault explains"},
		{"from nowhere", inOrder + ",x 0 start", good, "no record"},
	} {
		marks := must.Get(parseMarks(strings.ReplaceAll(c.marks, ",", "\n")))
		runs := []workflowRun{{name: "w", ended: true, steps: []stepRun{c.first, good}}}
		wantProblem(t, c.name, auditWorkflows(runs, marks, map[string]writeOutcome{"w": acknowledged, "v": unknown}), c.want)
	}
	ended := workflowRun{name: "w", ended: true}
	wantProblem(t, "open", auditWorkflows([]workflowRun{{name: "w"}}, nil, nil), "has not ended")
	wantProblem(t, "started twice", auditWorkflows([]workflowRun{ended, ended}, nil, nil), "a second workflow")
	wantProblem(t, "lost", auditWorkflows(nil, nil, map[string]writeOutcome{"w": acknowledged}), "say otherwise")
	wantProblem(t, "refused", auditWorkflows([]workflowRun{ended}, nil, map[string]writeOutcome{"w": refused}), "say otherwise")
}

func TestTheAuditOfATriggerFindsEachBrokenGuarantee(t *testing.T) {
	for _, c := range []struct {
		name, ran, skipped string // one letter for each run, and the reason for one skip
		length             time.Duration
		want               string
	}{
		{"all ran", "abc", "", 1, ""},
		{"one was skipped", "ac", "missed", 1, ""},
		{"one vanished", "ac", "", 1, "has run or skipped 2"},
		{"run and skipped", "abc", "overlap", 1, "has run or skipped 4"},
		{"twice", "abb", "", 1, "b ran twice"},
		{"swapped", "acb", "", 1, "out of order"},
		{"made up", "abx", "", 1, "no occurrence"},
		{"overlapping", "abc", "", 2, "b overlaps a"},
		{"dropped", "ab", "full", 1, "no fault explains"},
		{"idle", "", "stopped", 1, "never ran"},
	} {
		record := triggerRecord{name: "t", occurrences: []string{"a", "b", "c"}, runs: uint64(len(c.ran))}
		if c.skipped != "" {
			record.skipped = map[string]uint64{c.skipped: 1}
		}
		runs := []workflowRun{{name: "a user's"}}
		for i, name := range c.ran {
			started := time.Unix(int64(i), 0)
			runs = append(runs, workflowRun{name: string(name), trigger: "t", started: started, finished: started.Add(c.length * time.Second)})
		}
		wantProblem(t, c.name, record.audit(runs), c.want)
	}
	miscounted := triggerRecord{name: "t", occurrences: []string{"a"}, runs: 2}
	wantProblem(t, "miscounted", miscounted.audit([]workflowRun{{name: "a", trigger: "t"}}), "counts 2 runs")
}
