package triggers

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/salt/trigger"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

const (
	// maxLate keeps the work of a night from starting in the day, after an outage.
	maxLate = time.Hour
	// maxSkipped bounds the work of one sweep.
	maxSkipped = 100_000
)

func scheduleOf(spec *pb.TriggerSpec) (trigger.Schedule, error) {
	zone, err := trigger.LoadZone(spec.Timezone)
	if err != nil {
		return trigger.Schedule{}, err
	}
	return trigger.ParseSchedule(spec.Cron, zone)
}

// dueOnSchedule returns the next times to skip, which have one reason, or else the time to run, or neither.
func dueOnSchedule(state *storepb.TriggerState, now time.Time) (skip *pb.TriggerSkip, due *pb.Occurrence, err error) {
	schedule, err := scheduleOf(state.Trigger.Spec)
	if err != nil {
		return nil, nil, err
	}
	hasCome := func(at time.Time) bool { return !at.IsZero() && !at.After(now) }
	for at := schedule.Next(state.Through.AsTime()); hasCome(at) && skip.GetCount() < maxSkipped; {
		occurrence, next := &pb.Occurrence{Time: timestamppb.New(at)}, schedule.Next(at)
		var reason fsm.SkipReason
		switch {
		case state.Trigger.Stopped != "", at.Before(state.Resumed.AsTime()):
			reason = fsm.SkipStopped
		case fsm.OpenRun(state.Trigger) != nil:
			reason = fsm.SkipOverlap
		case hasCome(next), now.Sub(at) > maxLate:
			reason = fsm.SkipMissed
		}
		switch {
		case skip == nil && reason == "":
			return nil, occurrence, nil
		case skip == nil:
			skip = &pb.TriggerSkip{Reason: string(reason), First: occurrence}
		case skip.Reason != string(reason):
			return skip, nil, nil
		}
		skip.Count, skip.Last, at = skip.Count+1, occurrence, next
	}
	return skip, nil, nil
}

// leftOf returns the times that had come, and were neither run nor skipped, when a schedule ended.
func leftOf(ended *storepb.EndedSchedule) *pb.TriggerSkip {
	skip := &pb.TriggerSkip{Reason: string(fsm.SkipChanged)}
	schedule, err := scheduleOf(ended.Spec)
	if err != nil { // it had no times
		return skip
	}
	for at := schedule.Next(ended.Through.AsTime()); !at.IsZero() && !at.After(ended.Until.AsTime()) && skip.Count < maxSkipped; at = schedule.Next(at) {
		skip.Count, skip.Last = skip.Count+1, &pb.Occurrence{Time: timestamppb.New(at)}
		if skip.First == nil {
			skip.First = skip.Last
		}
	}
	return skip
}

// NextTime returns when a trigger's schedule next starts it, or nil.
func NextTime(state *storepb.TriggerState) *timestamppb.Timestamp {
	t := state.Trigger
	if t.Spec.Cron == "" || t.Stopped != "" || t.Removed != nil {
		return nil
	}
	schedule, err := scheduleOf(t.Spec)
	if err != nil {
		return nil
	}
	if next := schedule.Next(state.Through.AsTime()); !next.IsZero() {
		return timestamppb.New(next)
	}
	return nil
}
