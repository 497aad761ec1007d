package dispatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kmaster/internal/report"
	"kmaster/internal/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/store"
)

const (
	// MaxJobAge ends a job whatever its nodes say.
	MaxJobAge = 24 * time.Hour
	// A connected node has at least this long to answer an offer, however short the job's wait.
	minAnswerTime = 5 * time.Second
	// After a restart, the fleet's handshakes queue up.
	handshakeTime = 5 * time.Millisecond
	sweepInterval = 100 * time.Millisecond
	// A longer gap between sweeps means that the master itself was stalled, and could hear nobody.
	stallLimit = 3 * time.Second
)

// clock is what deadlines are measured against.
type clock struct {
	now       time.Time
	awake     time.Time // since when the master has been listening without a break
	returnBy  time.Time // when every live node should have attached after the master's start
	lostAfter time.Duration
}

func (d *Dispatcher) enforceDeadlines(ctx context.Context) {
	started := time.Now()
	c := clock{
		now: started, awake: started, lostAfter: d.lostAfter,
		returnBy: started.Add(wire.MaxRedial + time.Duration(d.store.NodeCount())*handshakeTime),
	}
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if time.Since(c.now) > stallLimit {
			c.awake = time.Now()
		}
		c.now = time.Now()
		for batch := range slices.Chunk(d.overdue(c), maxBatch) {
			if err := d.endTasks(batch); err != nil {
				d.log.Error("cannot end overdue tasks", "error", err)
			}
		}
	}
}

// overdue looks at open tasks only, so its cost does not grow with the fleet or the history.
func (d *Dispatcher) overdue(c clock) (ends []*storepb.Task) {
	d.store.EachOpenTask(func(job *storepb.Job, task *storepb.Task) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if end := c.judge(job, task, d.nodes[task.Node]); end != nil {
			ends = append(ends, end)
		}
	})
	return ends
}

// judge returns the end of an open task whose time is up. The presence is nil if the node has not been seen.
func (c clock) judge(job *storepb.Job, task *storepb.Task, p *presence) *storepb.Task {
	running := store.Status(task) == report.NodeRunning
	why := c.whyNotStarted
	if running {
		why = c.whyLost
	}
	reason := why(job, p)
	if reason == "" && c.past(MaxJobAge, job.Started.AsTime()) {
		reason = fmt.Sprintf("the job is past the job time limit of %.0f hours", MaxJobAge.Hours())
	}
	if reason == "" {
		return nil
	}
	end := &storepb.Task{Job: task.Job, Node: task.Node, Status: string(report.NodeUnreachable), Error: reason}
	if running {
		end.Status, end.Presumed = string(report.NodeInterrupted), true
	}
	return end
}

func (c clock) whyLost(_ *storepb.Job, p *presence) string {
	heard := c.returnBy
	if p != nil && !p.heard.IsZero() {
		heard = p.heard
	}
	if c.past(c.lostAfter, heard) {
		return fmt.Sprintf("the node started the job and was then not heard from for %s; if its result arrives, `kmaster jobs show` will have it", c.lostAfter)
	}
	return ""
}

func (c clock) whyNotStarted(job *storepb.Job, p *presence) string {
	wait, absentSince := job.Spec.Wait.AsDuration(), c.returnBy
	if p != nil {
		absentSince = p.absentSince
	}
	how := "was offline"
	if p != nil && p.session != nil {
		wait, how = max(wait, minAnswerTime), "did not answer"
	}
	if !absentSince.IsZero() && c.past(wait, absentSince) && c.past(wait, job.Started.AsTime()) {
		return fmt.Sprintf("the node %s for %s, and will not run this job", how, wait)
	}
	return ""
}

// past reports whether the master has been listening for longer than limit since the given time.
func (c clock) past(limit time.Duration, since time.Time) bool {
	return c.now.Sub(since) > limit && c.now.Sub(c.awake) > limit
}
