package fsm

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/event"
	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// listensSince returns the time from which events count for a wait, or false if none does yet, or any longer.
// What it waits for is often caused by the job before it, or by a requisite, and comes before that step has ended.
// So it listens from the start of the first of those.
func (w *workflow) listensSince(i int) (time.Time, bool) {
	if status := stepStatus(w.results[i]); status != stepPending && status != stepRunning {
		return time.Time{}, false
	}
	first := i - 1
	for first >= 0 && w.steps[first].GetJob() == nil {
		first--
	}
	for _, requisite := range requisitesOf(w.steps[i]) {
		first = min(first, int(requisite))
	}
	if first < 0 {
		return w.record.Started.AsTime(), true
	}
	return w.results[first].Started.AsTime(), first < w.next
}

// countsFor calls visit for each wait that an event brings new IDs. A wait that has yet to start gets none that an
// earlier one takes, so that two reboots of a node need two starts.
func (w *workflow) countsFor(e *pb.Event, visit func(i int, ids []string)) {
	if w.isDryRun() {
		return
	}
	var taken []string
	for _, i := range w.waits {
		wait, result := w.steps[i].GetWait(), w.results[i]
		if !event.Matches(wait.Tag, e) {
			continue
		}
		if since, listens := w.listensSince(i); !listens || e.Type == event.NodeStarted && e.Time.AsTime().Before(since) {
			continue
		}
		ids := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(event.Identifiers(e, wait.Key)))), func(id string) bool {
			return !slices.Contains(wait.Ids, id) || slices.Contains(result.Seen, id) || stepStatus(result) == stepPending && slices.Contains(taken, id)
		})
		if len(ids) > 0 {
			taken = append(taken, ids...)
			visit(i, ids)
		}
	}
}

func workflowsAwait(d *data, e *pb.Event) (awaited bool) {
	for _, w := range d.openWorkflows {
		w.countsFor(e, func(int, []string) { awaited = true })
	}
	return awaited
}

func countEventForWorkflows(c *change, e *pb.Event) {
	for _, w := range c.openWorkflows {
		w.countsFor(e, func(i int, ids []string) {
			result := proto.CloneOf(w.results[i])
			result.Seen = append(result.Seen, ids...)
			w.putResult(i, result)
			c.workflowsTouched = true
			if stepStatus(result) == stepRunning {
				c.endWaitIfMet(w, i)
			}
		})
	}
}

func (c *change) startWait(w *workflow, i int) {
	if wait := w.steps[i].GetWait(); w.isDryRun() {
		c.endStep(w, i, &storepb.StepResult{Status: string(report.Unknown), Comment: "A dry run waits for no event.", Changed: len(wait.Ids) > 0})
		return
	}
	c.startStep(w, i, "")
	c.endWaitIfMet(w, i)
}

func (c *change) endWaitIfMet(w *workflow, i int) {
	if len(w.missingIDs(i)) == 0 {
		c.endStep(w, i, outcome(false, len(w.results[i].Seen) > 0, "All events seen."))
	}
}

func (w *workflow) missingIDs(i int) []string {
	seen := make(map[string]bool, len(w.results[i].Seen))
	for _, id := range w.results[i].Seen {
		seen[id] = true
	}
	return slices.DeleteFunc(slices.Clone(w.steps[i].GetWait().GetIds()), func(id string) bool { return seen[id] })
}

// overdueWaits lists the running waits whose time is up.
func (w *workflow) overdueWaits(now time.Time) []int {
	return slices.DeleteFunc(slices.Clone(w.running), func(i int) bool {
		wait := w.steps[i].GetWait()
		return wait == nil || now.Sub(w.results[i].Started.AsTime()) < wait.Timeout.AsDuration()
	})
}

func (w *workflow) isPausedTooLong(now time.Time) bool {
	return w.record.Paused != nil && now.Sub(w.record.Paused.AsTime()) > MaxPause
}

// OverdueWorkflows lists the workflows that a WorkflowTimeUp would change.
func (s *State) OverdueWorkflows(now time.Time) (overdue []*storepb.Workflow) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, w := range s.openWorkflows {
		if w.isPausedTooLong(now) || len(w.overdueWaits(now)) > 0 {
			overdue = append(overdue, w.record)
		}
	}
	return overdue
}

func (c *change) workflowTimeUp(up *storepb.WorkflowTimeUp) {
	w := c.workflows[up.Workflow]
	if w == nil {
		return
	}
	for _, i := range w.overdueWaits(c.now.AsTime()) {
		wait := w.steps[i].GetWait()
		comment := fmt.Sprintf("No event %s came for %s within %s.", wait.Tag, nameSome(w.missingIDs(i)), wait.Timeout.AsDuration())
		c.endStep(w, i, outcome(true, len(w.results[i].Seen) > 0, comment))
	}
	if w.isPausedTooLong(c.now.AsTime()) {
		c.cancelWorkflow(w, fmt.Sprintf("it was paused past the job time limit of %.0f hours", MaxPause.Hours()))
	}
}
