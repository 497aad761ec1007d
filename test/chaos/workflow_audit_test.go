package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kmaster/internal/api/report"
)

// workflowRun is a workflow as the masters have it in the end.
type workflowRun struct {
	id    string
	name  string // a user's tag, or a trigger's name and its occurrence
	ended bool
	steps []stepRun // each on one node, and none with a requisite, so all must be tried, in order

	trigger           string
	started, finished time.Time
}

type stepRun struct {
	succeeded bool
	node      report.NodeStatus // in its job; empty if it had none
	comment   string
}

// mark is a line that a step has appended to the one file of all nodes, at its start or at its end.
type mark struct {
	run  string
	step int
	end  bool
}

func parseMarks(text string) (marks []mark, err error) {
	for line := range strings.Lines(text) {
		var m mark
		var edge string
		if _, err := fmt.Sscan(line, &m.run, &m.step, &edge); err != nil {
			return nil, fmt.Errorf("the mark %q: %w", line, err)
		}
		m.end = edge == "end"
		marks = append(marks, m)
	}
	return marks, nil
}

// auditWorkflows compares the masters' records with what the nodes ran, and with what submitters were told.
func auditWorkflows(runs []workflowRun, marks []mark, submitted map[string]writeOutcome) (problems []string) {
	byRun := map[string][]mark{}
	for _, m := range marks {
		byRun[m.run] = append(byRun[m.run], m)
	}
	known := map[string]bool{}
	for _, run := range runs {
		if known[run.name] {
			problems = append(problems, fmt.Sprintf("%s has a second workflow, %s", run.name, run.id))
		}
		known[run.name] = true
		for _, problem := range run.audit(byRun[run.name]) {
			problems = append(problems, fmt.Sprintf("workflow %s (%s): %s", run.id, run.name, problem))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byRun)) {
		if !known[name] {
			problems = append(problems, name+" ran, and there is no record of it")
		}
	}
	for name, outcome := range submitted {
		if outcome == acknowledged && !known[name] || outcome == refused && known[name] {
			problems = append(problems, fmt.Sprintf("the workflow %s was %s, and the masters say otherwise", name, outcome))
		}
	}
	return problems
}

func (r workflowRun) audit(marks []mark) (problems []string) {
	if !r.ended {
		problems = append(problems, "it has not ended")
	}
	for i, step := range r.steps {
		if problem := step.problem(i, marks); problem != "" {
			problems = append(problems, fmt.Sprintf("step %d (node %s, %q) %s", i, step.node, step.comment, problem))
		}
	}
	return problems
}

// problem lets a step that was given up on end late, since its node may only have been paused. It must not begin late.
func (s stepRun) problem(index int, marks []mark) string {
	starts, ends, overtaken, beganLate := 0, 0, false, false
	for i, m := range marks {
		if m.step != index {
			continue
		}
		if m.end {
			ends++
		} else {
			starts++
		}
		overtaken = overtaken || slices.ContainsFunc(marks[:i], func(earlier mark) bool { return earlier.step > index })
		beganLate = beganLate || overtaken && !m.end
	}
	switch {
	case max(starts, ends) > 1:
		return "ran twice"
	case s.succeeded && min(starts, ends) == 0:
		return "is lost: it has succeeded, and never ran"
	case s.succeeded && overtaken:
		return "is out of order: a later step began before it had ended"
	case beganLate:
		return "is out of order: it began after a later step"
	case s.succeeded:
		return ""
	case s.node == "":
		return "is lost: it never had a job"
	case s.node == report.NodeUnreachable && starts > 0:
		return "must never run"
	case s.node != report.NodeUnreachable && s.node != report.NodeInterrupted && ends == 0: // else its result came late
		return "has failed, and no fault explains that"
	}
	return ""
}

// triggerRecord is what a trigger says that it has done, and all that it had to do.
type triggerRecord struct {
	name        string
	occurrences []string // as the names of their workflows would be
	runs        uint64
	skipped     map[string]uint64 // by reason
}

// audit wants each occurrence to have one workflow, or to be counted as skipped for a reason that faults explain.
func (t triggerRecord) audit(all []workflowRun) (problems []string) {
	complain := func(format string, args ...any) {
		problems = append(problems, "trigger "+t.name+": "+fmt.Sprintf(format, args...))
	}
	runs := slices.DeleteFunc(slices.Clone(all), func(run workflowRun) bool { return run.trigger != t.name })
	slices.SortFunc(runs, func(a, b workflowRun) int { return a.started.Compare(b.started) })
	last := -1
	for i, run := range runs {
		at := slices.Index(t.occurrences, run.name)
		switch {
		case at < 0:
			complain("%s is no occurrence", run.name)
		case at == last:
			complain("%s ran twice", run.name)
		case at < last:
			complain("%s ran out of order", run.name)
		case i > 0 && run.started.Before(runs[i-1].finished):
			complain("%s overlaps %s", run.name, runs[i-1].name)
		}
		last = max(last, at)
	}
	accounted := uint64(len(runs))
	for reason, count := range t.skipped {
		accounted += count
		if !slices.Contains([]string{"overlap", "missed", "stopped"}, reason) {
			complain("it has skipped %d as %s, which no fault explains", count, reason)
		}
	}
	switch {
	case len(runs) == 0:
		complain("it never ran")
	case t.runs != uint64(len(runs)):
		complain("it counts %d runs, and has %d workflows", t.runs, len(runs))
	case accounted != uint64(len(t.occurrences)):
		complain("it had %d occurrences, and has run or skipped %d", len(t.occurrences), accounted)
	}
	return problems
}
