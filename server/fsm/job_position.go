package fsm

import (
	"fmt"
)

// position says how far an open job has come, if there is more to say than that it runs.
func (j *job) position() string {
	state := j.record.RolloutState
	switch {
	case j.record.Finished != nil:
		return ""
	case j.record.Paused != nil:
		return pausedUntil(j.record.Id)
	case state.GetUndoing():
		return fmt.Sprintf("undoing %s, because %s", describeBatch(state), state.Stopped)
	case j.record.Cancelled:
		return "cancelled, and waiting for the nodes that have started"
	case state.GetStopped() != "":
		return "waiting for the nodes that have started, and then stopping: " + state.Stopped
	case state.GetBehind() != "":
		return "waiting for the earlier job " + state.Behind
	case state.GetSoaking() != nil:
		return fmt.Sprintf("soaking for %s after %s", j.rollout().GetSoak().AsDuration(), describeBatch(state))
	case len(state.GetStages()) > 0:
		return "at " + describeBatch(state)
	}
	return ""
}

func pausedUntil(id string) string { return "paused until `kmaster jobs resume " + id + "`" }

// position also covers a job without stages that is held up by another.
func (d *data) position(j *job) string {
	// To resume the job alone would leave its workflow paused.
	if w := d.workflows[j.record.Step.GetWorkflow()]; w != nil && w.record.Paused != nil && j.record.Paused != nil && j.record.Finished == nil {
		return pausedUntil(w.record.Id)
	}
	if other := d.waitsForRoom(j); other != nil {
		return fmt.Sprintf("waiting at %s, since the job %s is at work in the same stage", describeBatch(j.record.RolloutState), other.record.Id)
	}
	if own := j.position(); own != "" || j.record.RolloutState != nil || j.record.Finished != nil || !j.isOrdered() {
		return own
	}
	first := j
	for _, other := range d.openJobs {
		if other.record.Sequence < first.record.Sequence && other.isOrdered() && other.holdsUp(j) {
			first = other
		}
	}
	if first == j {
		return ""
	}
	return "waiting for the earlier job " + first.record.Id
}

// holdsUp reports whether a later job without stages waits for an ordered one, and not merely for a node that is busy.
func (j *job) holdsUp(later *job) bool {
	if j.record.RolloutState != nil {
		return overlap(j.tasks, later.tasks)
	}
	return j.record.Paused != nil && overlap(j.open, later.open)
}
