package fsm

import (
	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
)

// IsRebooting reports whether a task waits for its node to come back.
func IsRebooting(task *storepb.Task) bool {
	return Status(task) == report.NodeRunning && task.Reboot.GetBegan() != nil
}

// CheckReboot says why a task can have no reboot with that number. If it can, news is false for a repeated command.
// A node may be back from a reboot that it had no time to announce.
func CheckReboot(task *storepb.Task, reboot *storepb.RebootTask) (news bool, err error) {
	last, back := task.GetReboot().GetNumber(), reboot.Within == nil
	switch {
	case Status(task) != report.NodeRunning || IsUndo(task):
		return false, Refuse("the job no longer waits for this node")
	case reboot.Number == 0 || reboot.Number > wire.MaxReboots:
		return false, Refuse("a job may reboot a node at most %d times", wire.MaxReboots)
	case reboot.Number > last:
		return true, nil
	case reboot.Number == last && IsRebooting(task):
		return back, nil
	case reboot.Number == last && back && reboot.Ticket == task.Ticket:
		return false, nil
	}
	return false, Refuse("another process of this node has already gone on with the job")
}

func (c *change) rebootTask(reboot *storepb.RebootTask) error {
	j := c.jobs[reboot.Job]
	if j == nil {
		return NoJob(reboot.Job)
	}
	news, err := CheckReboot(j.tasks[reboot.Node], reboot)
	if !news {
		return err
	}
	task := proto.CloneOf(j.tasks[reboot.Node])
	task.Reboot = &storepb.Reboot{Number: reboot.Number}
	if reboot.Within != nil {
		task.Reboot.Began, task.Reboot.Within = c.now, reboot.Within
	} else {
		task.Ticket, task.Started = reboot.Ticket, c.now
	}
	c.putTask(j, task)
	c.touched[j] = true
	return nil
}
