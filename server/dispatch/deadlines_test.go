package dispatch

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const lostAfter = 30 * time.Second

func at(second int) time.Time { return time.Unix(1e9+int64(second), 0) }

func jobAt(submitted time.Time, wait time.Duration) *storepb.Job {
	return &storepb.Job{Started: timestamppb.New(submitted), Spec: &pb.JobSpec{Wait: durationpb.New(wait)}}
}

func TestDeadlines(t *testing.T) {
	day := int(MaxJobAge.Seconds())
	// Each job is submitted and, if it runs, started at second 100. A master needs 8 seconds to get its nodes back.
	for _, test := range []struct {
		name, status string
		wait         time.Duration
		masterStart  int
		seen         []liveness
		lastSecond   int
		end          string
	}{
		{"offline since before the job", "pending", 15, 0, []liveness{{absentSince: at(50)}}, 115, "unreachable"},
		{"left while it waited its turn", "pending", 15, 0, []liveness{{absentSince: at(500)}}, 515, "unreachable"},
		{"never seen", "pending", 15, 0, nil, 115, "unreachable"},
		{"not back after a master restart", "pending", 15, 900, nil, 923, "unreachable"},
		{"connected but frozen", "pending", 1, 0, []liveness{{attached: true, absentSince: at(100)}}, 105, "unreachable"},
		{"busy with an earlier job", "pending", 1, 0, []liveness{{attached: true}}, 100 + day, "unreachable"},
		{"busy, with a dead connection elsewhere", "pending", 1, 0, []liveness{{attached: true, absentSince: at(100)}, {attached: true}}, 100 + day, "unreachable"},
		{"not back after its master died", "pending", 15, 0, []liveness{{absentSince: at(200), reconnectBy: at(208)}}, 223, "unreachable"},
		{"silent in mid-job", "running", 15, 0, []liveness{{heard: at(200)}}, 230, "interrupted"},
		{"started through a master that has yet to say so", "running", 15, 0, []liveness{{heard: at(20)}}, 130, "interrupted"},
		{"heard last by another master", "running", 15, 0, []liveness{{heard: at(300)}, {heard: at(200)}}, 330, "interrupted"},
		{"running, and not back after its master died", "running", 15, 0, []liveness{{heard: at(200), reconnectBy: at(210)}}, 240, "interrupted"},
		{"running, and not back after a master restart", "running", 15, 900, nil, 938, "interrupted"},
		{"sending heartbeats for ever", "running", 15, 0, []liveness{{attached: true, heard: at(100 + day)}}, 100 + day, "interrupted"},
	} {
		p := newPresence("a", time.Now)
		p.returnBy = at(test.masterStart + 8)
		for i, seen := range test.seen {
			p.viewOf(string(rune('a'+i)), "n").liveness = seen
		}
		job, task := jobAt(at(100), test.wait*time.Second), &storepb.Task{Node: "n", Status: test.status, Started: timestamppb.New(at(100))}
		early, late := p.checkDeadline(at(test.lastSecond), lostAfter, job, task), p.checkDeadline(at(test.lastSecond+1), lostAfter, job, task)
		if early != nil || late.GetStatus() != test.end || late.Presumed != (test.status == "running") {
			t.Errorf("%s: %v at second %d, and %v a second later", test.name, early, test.lastSecond, late)
		}
	}
}

func TestTheClockLeavesOutStallsAndTimeOutOfTouch(t *testing.T) {
	wall := at(0)
	c := clock{wall: func() time.Time { return wall }, read: wall}
	pass := func(seconds, step int) {
		for range seconds / step {
			wall = wall.Add(time.Duration(step) * time.Second)
			c.now()
		}
	}
	pass(10, 1)
	pass(60, 60)
	pass(10, 1)
	c.stopped = true
	pass(120, 1)
	c.stopped = false
	pass(10, 1)
	for second, want := range map[int]int{5: 5, 40: 10, 75: 15, 100: 20, 205: 25, 210: 30} {
		if got := c.at(at(second)); !got.Equal(at(want)) {
			t.Errorf("at second %d the clock read %s, want %d s", second, got.Sub(at(0)), want)
		}
	}
}

func TestAFleetThatIsStillComingBackGetsMoreTimeUpToALimit(t *testing.T) {
	wall := at(0)
	p := newPresence("a", func() time.Time { return wall })
	p.returnBy, p.returnLimit = at(8), at(32)
	for second := range 60 {
		wall = at(second)
		p.viewOf("a", wall.String())
	}
	if !p.returnBy.Equal(at(31)) {
		t.Errorf("the fleet had %s", p.returnBy.Sub(at(0)))
	}
}

func TestALateBatchHasItsWholeWaitFromItsTurn(t *testing.T) {
	p := newPresence("a", time.Now)
	p.returnBy = at(8)
	turn := 2 * int(MaxJobAge.Seconds())
	job, task := jobAt(at(0), 15*time.Second), &storepb.Task{Node: "n", Status: "pending"}
	job.Turn = timestamppb.New(at(turn))
	if early, late := p.checkDeadline(at(turn+15), lostAfter, job, task), p.checkDeadline(at(turn+16), lostAfter, job, task); early != nil || late.GetStatus() != "unreachable" {
		t.Errorf("%v as its wait ends, and %v a second later", early, late)
	}
}

func TestASoakEndsOnTimeAndAPauseAtItsLimit(t *testing.T) {
	p := newPresence("a", time.Now)
	soak := &pb.Rollout{Soak: durationpb.New(time.Minute)}
	for _, spec := range []*pb.JobSpec{
		{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Rollout: soak}}},
		{Work: &pb.JobSpec_Exec{Exec: &pb.Exec{}}, Rollout: soak},
		{Work: &pb.JobSpec_Ping{Ping: &pb.Ping{}}, Rollout: soak},
	} {
		for last, job := range map[int]*storepb.Job{
			59:                       {Spec: spec, RolloutState: &storepb.RolloutState{Soaking: timestamppb.New(at(0))}},
			int(MaxJobAge.Seconds()): {Spec: spec, Paused: timestamppb.New(at(0))},
		} {
			if early, late := p.timeUp(at(last), job), p.timeUp(at(last+1), job); early != nil || late == nil || late.Paused != job.Paused {
				t.Errorf("%v at second %d, and %v a second later", early, last, late)
			}
		}
	}
}
