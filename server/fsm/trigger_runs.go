package fsm

import (
	"fmt"
	"slices"
	"time"

	"kmaster/internal/api/event"
	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// SkipReason is why an occurrence has started nothing. docs/triggers.md explains each.
type SkipReason string

// The reasons.
const (
	SkipOverlap SkipReason = "overlap" // a time came while a run was open
	SkipMissed  SkipReason = "missed"  // no leader came to a time soon enough
	SkipStopped SkipReason = "stopped"
	SkipLoop    SkipReason = "loop"
	SkipRate    SkipReason = "rate"
	SkipFull    SkipReason = "full"
	SkipUnsafe  SkipReason = "unsafe"  // the event's texts would have been more than data
	SkipChanged SkipReason = "changed" // an event or a time waited for a trigger that was then changed or removed
)

const (
	// MaxTriggerFailures is how many runs in a row may fail before their trigger stops.
	MaxTriggerFailures = 3
	keptTriggerRuns    = 50
)

func (t *trigger) openRun() *pb.TriggerRun { return OpenRun(t.Trigger) }

// OpenRun returns the run of a trigger whose workflow has not ended, or nil.
func OpenRun(t *pb.Trigger) *pb.TriggerRun {
	if runs := t.Runs; len(runs) > 0 && runs[len(runs)-1].Status == string(report.JobRunning) {
		return runs[len(runs)-1]
	}
	return nil
}

// changeTrigger drops a decision of the leader that is a repeat or is out of date. The leader then decides again.
func (c *change) changeTrigger(command *storepb.ChangeTrigger) error {
	t := c.triggers.byName[command.Name]
	if request := command.GetResume(); request != "" {
		return c.resumeTrigger(t, command.Name, request)
	}
	if t == nil || t.Turn != command.Turn || c.fleetDefault.GetRevision() != command.Revision {
		return nil
	}
	if skip := command.GetSkipEnded(); skip != nil {
		c.skipEndedSchedule(t, skip)
		return nil
	}
	if t.Trigger.Removed != nil {
		return nil
	}
	if skip := command.GetSkip(); skip != nil {
		if _, due := t.take(skip.First, skip.Last); due {
			t.noteSkip(skip)
		}
		return nil
	}
	if run := command.GetRun(); run != nil && t.openRun() == nil && t.Trigger.Stopped == "" {
		if causedBy, due := t.take(run.Occurrence, run.Occurrence); due {
			c.runTrigger(t, run, causedBy)
		}
	}
	return nil
}

// take passes occurrences, unless they are not the next.
func (t *trigger) take(first, last *pb.Occurrence) (causedBy []string, due bool) {
	switch {
	case t.spec().Cron != "" && first.GetTime().AsTime().After(t.Through.AsTime()):
		t.Through = last.GetTime()
	case len(t.Waiting) > 0 && t.Waiting[0].Event.Cursor == first.GetCursor():
		causedBy = t.takeFirstWaiting().CausedBy
	default:
		return nil, false
	}
	t.Turn++
	return causedBy, true
}

func (c *change) runTrigger(t *trigger, command *storepb.RunTrigger, causedBy []string) {
	run := &pb.TriggerRun{Occurrence: command.Occurrence, Started: c.now, CausedBy: causedBy, Error: command.Error}
	t.Trigger.Runs = append(t.Trigger.Runs[max(0, len(t.Trigger.Runs)-keptTriggerRuns+1):], run)
	t.Trigger.RunCount++
	if command.Workflow != nil {
		err := c.submitTriggeredWorkflow(t, command)
		if err == nil {
			run.Workflow, run.Status = command.Workflow.GetWorkflow().GetId(), string(report.JobRunning)
			return
		}
		run.Error = err.Error()
	}
	c.endRun(t, run, report.JobFailed)
}

func (c *change) submitTriggeredWorkflow(t *trigger, command *storepb.RunTrigger) error {
	entry := c.describeWorkflow(command.Workflow)
	if entry == nil {
		return Refuse("the workflow's ID is taken")
	}
	if err := c.startWorkflow(command.Workflow, TriggerUser, nil); err != nil {
		return err
	}
	entry.User = TriggerUser
	entry.Detail = fmt.Sprintf("%.*s", maxDetail, entry.Detail+" trigger="+t.spec().Name+" "+describeOccurrence(command.Occurrence))
	c.audit.note(&storepb.AuditRecord{Entry: entry}, c.now, c.version)
	return nil
}

// describeOccurrence is for the audit log. A node's tag is its own text, so it is quoted.
func describeOccurrence(o *pb.Occurrence) string {
	if o.Type == "" {
		return keyValues("time", o.Time.AsTime().Format(time.RFC3339))
	}
	return keyValues("event", fmt.Sprintf("%.100q", o.Type), "cursor", fmt.Sprint(o.Cursor), "node", o.Node)
}

func (c *change) noteEndOfRun(t *trigger) {
	// An open workflow is never pruned.
	if run := t.openRun(); run != nil && c.workflows[run.Workflow].record.Finished != nil {
		c.endRun(t, run, c.workflows[run.Workflow].status())
	}
}

// endRun counts a cancelled run neither way.
func (c *change) endRun(t *trigger, run *pb.TriggerRun, status report.JobStatus) {
	run.Status = string(status)
	switch status {
	case report.JobSucceeded:
		t.Trigger.Failures = 0
	case report.JobCancelled:
	default:
		if t.repeatsBadEvent(run) {
			return
		}
		t.Trigger.Failures++
		if t.Trigger.Failures >= MaxTriggerFailures {
			c.stopTrigger(t, run.Workflow, fmt.Sprintf("%d runs in a row have failed", t.Trigger.Failures))
		}
	}
}

// repeatsBadEvent reports whether the latest run did not compile for a node's own event, as another of that node's
// among the failures in a row. Those count as one, or any node could stop the trigger for all by what it sends.
func (t *trigger) repeatsBadEvent(latest *pb.TriggerRun) bool {
	isBad := func(run *pb.TriggerRun) bool {
		o := run.Occurrence
		return run.Workflow == "" && o.GetType() != "" && !event.IsBuiltin(o.Type) && o.Node == latest.Occurrence.GetNode()
	}
	if !isBad(latest) {
		return false
	}
	for _, run := range slices.Backward(t.Trigger.Runs[:len(t.Trigger.Runs)-1]) {
		if run.Status == string(report.JobSucceeded) || run.Started.AsTime().Before(t.Resumed.AsTime()) {
			break
		}
		if isBad(run) {
			return true
		}
	}
	return false
}

func (c *change) stopTrigger(t *trigger, workflow, reason string) {
	if t.Trigger.Stopped != "" {
		return
	}
	t.Trigger.Stopped = reason
	t.Turn++
	t.skipWaiting(SkipStopped, func(*pb.Event) bool { return true })
	c.emit(&pb.Event{Type: event.TriggerStopped, Trigger: t.spec().Name, Workflow: workflow, Detail: reason})
}

// stopTriggersAtRestore stops them all, since the backup cannot know what has run after it.
func (c *change) stopTriggersAtRestore() {
	for _, name := range c.triggers.names {
		if t := c.triggers.byName[name]; t.Trigger.Removed == nil {
			c.stopTrigger(t, "", "the cluster was restored from a backup")
		}
	}
}

func (c *change) resumeTrigger(t *trigger, name, request string) error {
	switch {
	case c.handled[request] != nil:
		return nil
	case t == nil || t.Trigger.Removed != nil:
		return Refuse("the fleet default has no trigger %.80q", name)
	}
	c.markHandled(request)
	if t.Trigger.Stopped != "" {
		t.Trigger.Stopped, t.Trigger.Failures, t.Resumed, t.taken = "", 0, c.now, map[string]int32{}
		t.Turn++
		c.emit(&pb.Event{Type: event.TriggerResumed, Trigger: name, User: c.user})
	}
	return nil
}

// describeResume returns the audit entry of a user's command about a trigger.
func (c *change) describeResume(command *storepb.ChangeTrigger) *pb.AuditEntry {
	t := c.triggers.byName[command.Name]
	if t == nil || t.Trigger.Stopped == "" || command.GetResume() == "" || c.handled[command.GetResume()] != nil {
		return nil
	}
	return &pb.AuditEntry{Action: "triggers resume", Subject: command.Name}
}

// noteSkip keeps one count for each reason, so that no flood pushes out a trace.
func (t *trigger) noteSkip(skip *pb.TriggerSkip) {
	at := slices.IndexFunc(t.Trigger.Skips, func(known *pb.TriggerSkip) bool { return known.Reason == skip.Reason })
	if at < 0 {
		at, t.Trigger.Skips = len(t.Trigger.Skips), append(t.Trigger.Skips, &pb.TriggerSkip{Reason: skip.Reason, First: skip.First})
	}
	known := t.Trigger.Skips[at]
	known.Count, known.Last, known.Detail = known.Count+skip.Count, skip.Last, skip.Detail
}
