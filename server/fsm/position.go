package fsm

import (
	"fmt"
)

// position says where an open job stands, if there is more to say than that it runs.
func (j *job) position() string {
	course := j.record.RolloutState
	switch {
	case j.record.Finished != nil:
		return ""
	case j.record.Paused != nil:
		return "paused until `kmaster jobs resume " + j.record.Id + "`"
	case course.GetUndoing():
		return fmt.Sprintf("undoing %s, because %s", describeBatch(course), course.Stopped)
	case j.record.Cancelled:
		return "cancelled, and waiting for the nodes that have started"
	case course.GetStopped() != "":
		return "waiting for the nodes that have started, and then stopping: " + course.Stopped
	case course.GetBehind() != "":
		return "waiting for the earlier job " + course.Behind
	case course.GetSoaking() != nil:
		return fmt.Sprintf("soaking for %s after %s", j.settings().GetSoak().AsDuration(), describeBatch(course))
	case len(course.GetStages()) > 0:
		return "at " + describeBatch(course)
	}
	return ""
}

// position also covers a plain apply that is held up by another.
func (d *data) position(j *job) string {
	if other := d.waitsForRoom(j); other != nil {
		return fmt.Sprintf("waiting at %s, since the job %s is at work in the same stage", describeBatch(j.record.RolloutState), other.record.Id)
	}
	if own := j.position(); own != "" || j.record.RolloutState != nil || j.record.Finished != nil || !j.isRealApply() {
		return own
	}
	first := j
	for _, other := range d.openJobs {
		if other.record.Sequence < first.record.Sequence && other.holdsUp(j) {
			first = other
		}
	}
	if first == j {
		return ""
	}
	return "waiting for the earlier job " + first.record.Id
}

// holdsUp reports whether a later plain apply waits for a job, and not merely for a node that is busy.
func (j *job) holdsUp(later *job) bool {
	if j.record.RolloutState != nil {
		return overlap(j.tasks, later.tasks)
	}
	return j.record.Paused != nil && overlap(j.open, later.open)
}
