package triggers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

func TestEachTimeIsRunOrSkipped(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name   string
		after  time.Duration
		change func(*storepb.TriggerState)
		want   string
	}{
		{"too early", 2 * time.Hour, nil, ""},
		{"on time", 3 * time.Hour, nil, "run 1"},
		{"a short outage", 4 * time.Hour, nil, "run 1"},
		{"a long one", 5 * time.Hour, nil, "1 missed"},
		{"one of days", 51 * time.Hour, nil, "2 missed, run 3"},
		{"a run is open", 27 * time.Hour, func(s *storepb.TriggerState) { s.Trigger.Runs = []*pb.TriggerRun{{Status: "running"}} }, "2 overlap"},
		{"stopped", 3 * time.Hour, func(s *storepb.TriggerState) { s.Trigger.Stopped = "failures" }, "1 stopped"},
		{"resumed since", 27 * time.Hour, func(s *storepb.TriggerState) { s.Resumed = timestamppb.New(start.Add(4 * time.Hour)) }, "1 stopped, run 2"},
	} {
		state := &storepb.TriggerState{Trigger: &pb.Trigger{Spec: &pb.TriggerSpec{Cron: "0 3 * * *"}}, Through: timestamppb.New(start)}
		if c.change != nil {
			c.change(state)
		}
		var got []string
		for {
			skip, due, err := dueOnSchedule(state, start.Add(c.after))
			must.Succeed(t, err)
			if skip == nil && due == nil {
				break
			}
			if skip != nil {
				got, state.Through = append(got, fmt.Sprint(skip.Count, " ", skip.Reason)), skip.Last.Time
			} else {
				got, state.Through = append(got, fmt.Sprint("run ", due.Time.AsTime().Day())), due.Time
			}
		}
		must.Equal(t, c.name, strings.Join(got, ", "), c.want)
	}
}

func TestTheTimesLeftOfAnEndedScheduleAreCounted(t *testing.T) {
	start := time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC)
	for hours, want := range map[time.Duration]uint64{0: 0, 23: 0, 24: 1, 50: 2} {
		skip := leftOf(&storepb.EndedSchedule{
			Spec: &pb.TriggerSpec{Cron: "0 3 * * *"}, Through: timestamppb.New(start), Until: timestamppb.New(start.Add(hours * time.Hour)),
		})
		must.Equal(t, fmt.Sprint("times in ", int(hours), " hours"), skip.Count, want)
	}
}
