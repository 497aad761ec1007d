package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

const (
	// MaxJobAge ends a task whatever its node says. In a rollout it counts from the turn of the task's batch.
	MaxJobAge = 24 * time.Hour
	// RemovedNodeWait is the longest that a node can hold up a step of its own removal which lets it fail.
	RemovedNodeWait = 5 * time.Minute
	// A connected node has at least this long to answer an offer, however short the job's wait.
	minAnswerTime = 5 * time.Second
	sweepInterval = 100 * time.Millisecond
	// A sweep looks at every open task, so those of a large job are swept less often.
	sweepPausePerTask = 2 * time.Millisecond
	longestSweepPause = time.Second
)

func (d *Dispatcher) enforceDeadlines(ends []*storepb.Task) {
	for group := range slices.Chunk(ends, maxGroup) {
		if err := d.endTasks(group); err != nil {
			d.Log.Error("cannot end overdue tasks", "error", err)
			return
		}
	}
	for _, job := range d.Store.PausedOrSoaking() {
		d.mu.Lock()
		up := d.timeUp(d.clock.now(), job)
		d.mu.Unlock()
		if up == nil {
			continue
		}
		if err := d.Store.Commit(&storepb.Command{Change: &storepb.Command_TimeUp{TimeUp: up}}); err != nil {
			d.Log.Error("cannot end a job's wait", "job", job.Id, "error", err)
			return
		}
	}
}

// timeUp returns the end of a soak that is over, or of a pause that is past its limit.
func (p *presence) timeUp(now time.Time, job *storepb.Job) *storepb.TimeUp {
	switch soaking := job.RolloutState.GetSoaking(); {
	case job.Paused != nil && now.Sub(p.clock.at(job.Paused.AsTime())) > fsm.MaxPause:
		return &storepb.TimeUp{Job: job.Id, Paused: job.Paused}
	case soaking != nil && now.Sub(p.clock.at(soaking.AsTime())) >= wire.RolloutOf(job.Spec).GetSoak().AsDuration():
		return &storepb.TimeUp{Job: job.Id, Soaking: soaking}
	}
	return nil
}

// overdue looks at open tasks only, so its cost does not grow with the fleet or the history.
func (d *Dispatcher) overdue() (ends []*storepb.Task, checked int) {
	d.mu.Lock()
	complete, now := d.checkFollowers(), d.clock.now()
	d.mu.Unlock()
	if !complete {
		return nil, 0
	}
	d.Store.EachDueTask(func(job *storepb.Job, task *storepb.Task) {
		d.mu.Lock()
		defer d.mu.Unlock()
		checked++
		if end := d.checkDeadline(now, d.LostAfter, job, task); end != nil {
			ends = append(ends, end)
		}
	})
	return ends, checked
}

// checkDeadline returns the end of an open task whose time is up.
func (p *presence) checkDeadline(now time.Time, lostAfter time.Duration, job *storepb.Job, task *storepb.Task) *storepb.Task {
	s, seen := p.livenessOf(task.Node)
	if !seen {
		s.absentSince = p.returnBy
	}
	if s.heard.IsZero() {
		s.heard = p.returnBy
	}
	running, submitted := fsm.Status(task) == report.NodeRunning, p.clock.at(cmp.Or(job.Turn, job.Started).AsTime())
	var reason string
	switch {
	case now.Sub(latest(submitted, p.returnBy)) > MaxJobAge:
		reason = fmt.Sprintf("the job is past the job time limit of %.0f hours", MaxJobAge.Hours())
	case job.Step.GetTolerated() == task.Node && now.Sub(latest(submitted, p.returnBy)) > RemovedNodeWait:
		reason = fmt.Sprintf("the node did not finish within %s, and its removal goes on without it", RemovedNodeWait)
	case fsm.IsRebooting(task):
		reason = p.whyNotBack(now, task.Reboot)
	case running:
		reason = s.whyLost(now, p.clock.at(task.Started.AsTime()), lostAfter)
	default:
		reason = s.whyNotStarted(now, submitted, job.Spec.Wait.AsDuration())
	}
	if reason == "" {
		return nil
	}
	end := &storepb.Task{Job: task.Job, Node: task.Node, Status: string(report.NodeUnreachable), Error: reason}
	if fsm.IsUndo(task) {
		end.Undo, end.Error = task.Undo, "the node is offline or silent; it will undo the job when it returns, unless it applies another first"
	}
	if running {
		end.Status, end.Presumed, end.Started = string(report.NodeInterrupted), true, task.Started
	}
	return end
}

func (s liveness) whyLost(now, started time.Time, lostAfter time.Duration) string {
	if now.Sub(latest(started, latest(s.heard, s.reconnectBy))) > lostAfter {
		return fmt.Sprintf("the node started the job and was then not heard from for %s; if its result arrives, `kmaster jobs show` will have it", lostAfter)
	}
	return ""
}

func (s liveness) whyNotStarted(now, submitted time.Time, wait time.Duration) string {
	how := "was offline"
	if s.attached {
		wait, how = max(wait, minAnswerTime), "did not answer"
	}
	if !s.absentSince.IsZero() && now.Sub(latest(submitted, latest(s.absentSince, s.reconnectBy))) > wait {
		return fmt.Sprintf("the node %s for %s, and will not run this job", how, wait)
	}
	return ""
}

// whyNotBack goes by the committed time, so a new leader keeps the deadline. It heeds no heartbeat: a node may send
// those until it goes down.
func (p *presence) whyNotBack(now time.Time, reboot *storepb.Reboot) string {
	within := reboot.Within.AsDuration()
	if now.After(latest(p.clock.at(reboot.Began.AsTime()).Add(within), p.returnBy)) {
		return fmt.Sprintf("the node was to reboot, and did not come back within %s; if it does, `kmaster jobs show` will have what it had done", within)
	}
	return ""
}
