package dispatch

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

func TestTheLeaderSeesWhatAFollowersNodeSays(t *testing.T) {
	c := newThreeMasters()
	observe := func(seconds int) observation {
		for range seconds {
			c.wall = c.wall.Add(time.Second)
			c.exchange(1, false)
			c.exchange(2, false)
		}
		return c.masters[0].observe("n", 30*time.Second)
	}
	session := c.masters[1].Attach("n", "", 2)
	session.Hello(&pb.Hello{Process: 7, Uptime: durationpb.New(time.Minute)})
	started := c.wall.Add(-time.Minute)
	session.Drift(&pb.DriftReport{Revision: "r"})
	seen := observe(20)
	must.Equal(t, "the start", seen.process == 7 && seen.started.Equal(started), true)
	must.Equal(t, "drift is known before a check", seen.drift != nil, false)

	session.Drift(&pb.DriftReport{Revision: "r", Checked: timestamppb.Now(), Findings: &pb.Result{Counts: &pb.StateCounts{Changed: 2}}})
	for _, unsure := range []*pb.DriftReport{
		{Revision: "r", Checked: timestamppb.Now(), Busy: "a check is running"},
		{Revision: "r", Checked: timestamppb.Now(), Findings: &pb.Result{Status: "failed"}},
		{Revision: "r", Checked: timestamppb.Now(), Findings: &pb.Result{Counts: &pb.StateCounts{Failed: 1}}},
	} {
		session.Drift(unsure)
		must.Equal(t, "drifted states", observe(1).drift.GetDrifted(), 2)
	}

	session.Detach()
	must.Equal(t, "offline after 30 s", observe(30).offline, false)
	must.Equal(t, "offline after 31 s", observe(1).offline, true)
	c.restart(0)
	c.elect(0)
	must.Equal(t, "offline just after the leader's restart", observe(1).offline, false)
}
