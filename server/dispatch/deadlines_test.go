package dispatch

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func TestDeadlines(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(1e9+int64(second), 0) }
	online, day := &Session{}, int(MaxJobAge.Seconds())
	// Each job is submitted at second 100. A master needs 8 seconds to get its nodes back.
	for _, test := range []struct {
		name, status string
		wait         time.Duration
		masterStart  int
		presence     *presence
		lastSecond   int
		end          string
	}{
		{"offline since before the job", "pending", 15, 0, &presence{absentSince: at(50)}, 115, "unreachable"},
		{"left while it waited its turn", "pending", 15, 0, &presence{absentSince: at(500)}, 515, "unreachable"},
		{"never seen", "pending", 15, 0, nil, 115, "unreachable"},
		{"not back after a master restart", "pending", 15, 900, nil, 923, "unreachable"},
		{"connected but frozen", "pending", 1, 0, &presence{session: online, absentSince: at(100)}, 105, "unreachable"},
		{"busy with an earlier job", "pending", 1, 0, &presence{session: online}, 100 + day, "unreachable"},
		{"silent in mid-job", "running", 15, 0, &presence{heard: at(200)}, 230, "interrupted"},
		{"running, and not back after a master restart", "running", 15, 900, nil, 938, "interrupted"},
		{"unheard while the master was stalled", "running", 15, 900, &presence{heard: at(200)}, 930, "interrupted"},
		{"sending heartbeats for ever", "running", 15, 0, &presence{session: online, heard: at(100 + day)}, 100 + day, "interrupted"},
	} {
		job := &storepb.Job{Started: timestamppb.New(at(100)), Spec: &pb.JobSpec{Wait: durationpb.New(test.wait * time.Second)}}
		judge := func(second int) *storepb.Task {
			c := clock{now: at(second), awake: at(test.masterStart), returnBy: at(test.masterStart + 8), lostAfter: 30 * time.Second}
			return c.judge(job, &storepb.Task{Status: test.status}, test.presence)
		}
		early, late := judge(test.lastSecond), judge(test.lastSecond+1)
		if early != nil || late.GetStatus() != test.end || late.Presumed != (test.status == "running") {
			t.Errorf("%s: %v at second %d, and %v a second later", test.name, early, test.lastSecond, late)
		}
	}
}
