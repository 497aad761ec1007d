//go:build chaos

package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/tree"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/test/treetest"
)

const (
	markedSteps   = 3
	clockInterval = 4 * time.Second // of the trigger clock
	relayedEvent  = "chaos/done"    // of the trigger relay
)

// flowFile takes its steps from node to node. Each takes long enough for a later one to overtake it, if that could happen.
// A user's run ends with an event.
const flowFile = `
{% set event = pillar.get('event') %}
{% set run = event.get('cursor', event.time) if event else pillar.tag %}
{% set first = (event.get('cursor') or event.time[-3:-1]) | int if event else pillar.first %}
{% for step in range($STEPS) %}
{{ run }}/{{ step }}:
  salt.function:
    - name: cmd.run
    - tgt: live{{ '%02d' % ((first + step) % $NODES) }}
    - timeout: 3
    - arg: ['echo {{ run }} {{ step }} start >>$MARKS && sleep 0.2 && echo {{ run }} {{ step }} end >>$MARKS']
{% endfor %}
{% if not event %}
announce: {salt.function: [name: event.send, tgt: live{{ '%02d' % first }}, timeout: 3, arg: [$EVENT]]}
{% endif %}
`

// putTriggersInForce applies a tree to the whole fleet. The users' applies reach only a part, so it stays the fleet default.
func (w *workload) putTriggersInForce(cron string) {
	files := treetest.FromMap(map[string]string{
		"top.sls":      "base: {'*': [idle]}",
		"idle.sls":     "idle: test.nop",
		"top.sls.yaml": fmt.Sprintf("triggers: {clock: {cron: '%s', run: flow}, relay: {event: %s, run: flow}}", cron, relayedEvent),
		"flow.sls": strings.NewReplacer(
			"$STEPS", fmt.Sprint(markedSteps), "$NODES", fmt.Sprint(liveCount), "$MARKS", w.path("logs", "marks.log"), "$EVENT", relayedEvent,
		).Replace(flowFile),
	})
	settings, err := files.File("top.sls.yaml")
	w.must(err)
	pillar := treetest.FromMap(map[string]string{"top.sls": "base: {'*': [main]}", "main.sls": "idle: true"})
	user := w.connect()
	defer user.Close()
	uploaded, err := user.Upload(w.ctx, &tree.Tree{States: files, Pillar: pillar, TopYAML: &settings}, client.Git{})
	w.must(err)
	w.flowRevision = uploaded.ID
	w.await("the triggers are in force", func(ctx context.Context) error {
		head, err := user.Submit(ctx, client.Spec{Kind: client.Apply, Revision: uploaded.ID, Wait: timeLimit})
		if err == nil {
			head, err = user.Follow(ctx, head, client.Observer{})
		}
		if err == nil && head.Status != report.JobSucceeded {
			err = fmt.Errorf("job %s is %s", head.ID, head.Status)
		}
		return err
	})
}

func (w *workload) startTriggers() {
	w.submitted, w.workflowTags = map[string]writeOutcome{}, map[string]string{}
	w.putTriggersInForce(fmt.Sprintf("*/%.0f * * * * *", clockInterval.Seconds()))
	user := w.connect()
	defer user.Close()
	triggers, err := user.Triggers(w.ctx)
	w.must(err)
	if len(triggers) != 2 {
		w.must(fmt.Errorf("the triggers in force are %v", triggers))
	}
	w.clockStarted = triggers[0].Since
}

func (w *workload) runWorkflow(random *rand.Rand) {
	user, tag := w.connect(), w.newTag()
	defer user.Close()
	set := []string{"tag=" + tag, fmt.Sprint("first=", random.IntN(liveCount))}
	head, err := user.SubmitWorkflow(w.ctx, client.WorkflowSpec{Revision: w.flowRevision, SLS: "flow", Set: set})
	w.expectOutage("a workflow's submission", err)
	id, outcome := head.ID, acknowledged
	if lost, inDoubt := errors.AsType[*client.LostError](err); inDoubt {
		id, outcome = lost.Job, unknown
	} else if err != nil {
		outcome = refused
	}
	w.books.Lock()
	defer w.books.Unlock()
	w.submitted[tag], w.workflowTags[id] = outcome, tag
}

// resumeTriggers stands for the operator, since faults of minions can fail several runs in a row.
func (w *workload) resumeTriggers(*rand.Rand) {
	user := w.connect()
	defer user.Close()
	triggers, err := user.Triggers(w.ctx)
	w.expectOutage("listing the triggers", err)
	for _, t := range triggers {
		if t.Status == client.TriggerStopped {
			w.expectOutage("resuming a trigger", user.ResumeTrigger(w.ctx, t.Name))
		}
	}
}

// endTriggers lets the clock catch up with the present, gives it a schedule that is far off, and waits for all runs.
func (w *workload) endTriggers() {
	user, healed := w.connect(), time.Now()
	defer user.Close()
	w.await("the trigger clock has caught up", func(ctx context.Context) error {
		w.resumeTriggers(nil)
		triggers, err := user.Triggers(ctx)
		if err == nil && (triggers[0].NextRun == nil || triggers[0].NextRun.Before(healed)) {
			err = fmt.Errorf("it stands at %+v", triggers[0])
		}
		return err
	})
	w.putTriggersInForce("@every 1000h")
	w.await("every workflow has ended", func(ctx context.Context) error {
		jobs, err := user.JobsAndWorkflows(ctx, 1000)
		for _, j := range jobs {
			if j.Status == report.JobRunning {
				return fmt.Errorf("%s is open", j.ID)
			}
		}
		triggers, listErr := user.Triggers(ctx)
		for _, t := range triggers {
			if t.Waiting > 0 || t.LastRun != nil && t.LastRun.Status == string(report.JobRunning) {
				return fmt.Errorf("%s is not done: %+v", t.Name, t)
			}
		}
		return errors.Join(err, listErr)
	})
}

// auditWorkflowsOf reads one replica, which the others are compared with.
func (w *workload) auditWorkflowsOf(r replica) []string {
	marks, err := parseMarks(w.read("logs", "marks.log"))
	w.must(err)
	runs := r.workflowRuns(w.workflowTags)
	problems := auditWorkflows(runs, marks, w.submitted)
	steps := map[report.NodeStatus]int{}
	for _, run := range runs {
		for _, step := range run.steps {
			steps[step.node]++
		}
	}
	w.workflowSummary = fmt.Sprintf("workflows: %d, with steps: %s\n", len(runs), counted(steps))
	triggers := w.triggerRecords(r)
	for _, t := range triggers {
		problems = append(problems, t.audit(runs)...)
		w.workflowSummary += fmt.Sprintf("trigger %s: %d occurrences, %d runs, skipped %v\n", t.name, len(t.occurrences), t.runs, t.skipped)
	}
	if len(triggers) != 2 || steps[report.NodeChanged]+steps[report.NodeOK] == 0 {
		problems = append(problems, "a trigger is missing, or no step ever succeeded")
	}
	return problems
}

func (r replica) workflowRuns(tags map[string]string) (runs []workflowRun) {
	nodeStatus := map[string]report.NodeStatus{} // by job
	for _, record := range r.records {
		if task := record.GetTask(); task != nil {
			nodeStatus[task.Job] = report.NodeStatus(task.Status)
		}
	}
	for _, record := range r.records {
		stored := record.GetWorkflow()
		if stored == nil {
			continue
		}
		head := stored.Workflow
		run := workflowRun{
			id: head.Id, name: cmp.Or(tags[head.Id], strings.TrimSuffix(stored.Steps[0].Id, "/0")), ended: head.Finished != nil,
			trigger: head.Trigger, started: head.Started.AsTime(), finished: head.Finished.AsTime(),
		}
		for _, result := range stored.Results[:markedSteps] {
			succeeded := result.Status == string(report.Changed) || result.Status == string(report.OK)
			run.steps = append(run.steps, stepRun{succeeded, nodeStatus[result.Job], result.Comment})
		}
		runs = append(runs, run)
	}
	return runs
}

// triggerRecords works out the occurrences apart from the triggers: from the calendar, and from the feed.
func (w *workload) triggerRecords(r replica) (records []triggerRecord) {
	var cursors []string
	for _, record := range r.records {
		for _, packed := range record.GetEvents().GetEvents() {
			var stored storepb.StoredEvent
			w.must(proto.Unmarshal(packed, &stored))
			if stored.Event.Type == relayedEvent {
				cursors = append(cursors, fmt.Sprint(stored.Event.Cursor))
			}
		}
	}
	for _, record := range r.records {
		t := record.GetTrigger().GetTrigger()
		if t == nil {
			continue
		}
		found := triggerRecord{name: t.Spec.Name, runs: t.RunCount, skipped: map[string]uint64{}}
		var last time.Time // that it has come to, which endTriggers has seen to be past the faults
		for _, run := range t.Runs {
			last = run.Occurrence.Time.AsTime()
		}
		for _, skip := range t.Skips {
			found.skipped[skip.Reason] = skip.Count
			if skip.Last.Time.AsTime().After(last) {
				last = skip.Last.Time.AsTime()
			}
		}
		if t.Spec.Event != "" {
			found.occurrences = cursors
		} else {
			for at := w.clockStarted.Truncate(clockInterval).Add(clockInterval); !at.After(last); at = at.Add(clockInterval) {
				found.occurrences = append(found.occurrences, at.UTC().Format(time.RFC3339))
			}
		}
		records = append(records, found)
	}
	return records
}
