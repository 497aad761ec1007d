package fsm

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// rankedScenario has the limited operators l and m.
func rankedScenario(t *testing.T, clusterVersion uint32) *scenario {
	s := newScenario(t, "a")
	s.version, s.revisions["r1"].Applied = clusterVersion, true
	s.do(addUserCommand("l", "l", Operator, "a"))
	s.do(addUserCommand("m", "m", Operator, "a"))
	return s
}

// repeatJob runs jobs that are named by their user, their kind and a number.
func (s *scenario) repeatJob(user, kind string, times int) {
	for i := range times {
		command := pingCommand(fmt.Sprint(user, "-", kind, i), "a")
		job := command.GetSubmitJob().Job
		if kind != "ping" {
			job.Spec.Work = &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: "r1", DryRun: kind == "dry"}}
		}
		command.User, command.UserKey = user, s.users[user].KeyHash
		s.do(command)
		s.end(job.Id, "ok", nil)
	}
}

func TestWhatIsFreeToRepeatPushesNoApplyOut(t *testing.T) {
	for name, keep := range map[string]*storepb.Prune{"jobs": keeping(4, 100, 1), "results": keeping(100, 4, 1)} {
		t.Run(name, func(t *testing.T) {
			s := rankedScenario(t, 2)
			s.repeatJob("admin", "apply", 1)
			s.repeatJob("m", "dry", 1)
			s.repeatJob("l", "ping", 9)
			s.pruneAfter(time.Hour, keep)
			wantKeys(t, s.State.jobs, "admin-apply0 l-ping7 l-ping8 m-dry0")

			s.repeatJob("l", "dry", 9)
			s.pruneAfter(time.Hour, keep)
			wantKeys(t, s.State.jobs, "admin-apply0 l-dry7 l-dry8 m-dry0")

			s.repeatJob("l", "apply", 9)
			s.reload()
			s.pruneAfter(time.Hour, keep)
			wantKeys(t, s.State.jobs, "admin-apply0 l-apply6 l-apply7 l-apply8 l-dry8")

			s.pruneAfter(30*day, keep)
			wantKeys(t, s.State.jobs, "")
		})
	}
}

func TestBeforeClusterVersion2TheOldestJobsGo(t *testing.T) {
	s := rankedScenario(t, 1)
	s.repeatJob("admin", "apply", 1)
	s.repeatJob("l", "ping", 3)
	s.pruneAfter(time.Hour, keeping(2, 100, 1))
	wantKeys(t, s.State.jobs, "l-ping1 l-ping2")
}

func TestWhatIsFreeToRepeatPushesNoAuditEntryOut(t *testing.T) {
	const reserve = maxAuditEntries / auditReserve
	s, now := New(), timestamppb.Now()
	note := func(s *State, times int, user, action string) {
		for range times {
			s.audit.note(&storepb.AuditRecord{Entry: &pb.AuditEntry{User: user, Action: action, Subject: "l"}, Limited: user != "admin"}, now, 2)
		}
	}
	note(s, 1, "m", dryRunKind.action)
	note(s, 1, "l", "apply")
	for _, action := range []string{pingKind.action, renewAction, dryRunKind.action} {
		note(s, reserve+5, "l", action)
	}
	note(s, maxAuditEntries, "admin", "apply")
	restored := New()
	if err := restored.Restore(bytes.NewReader(encode(t, s.Snapshot()))); err != nil {
		t.Fatal(err)
	}
	for _, action := range []string{dryRunKind.action, pingKind.action} {
		note(s, 50, "l", action)
		note(restored, 50, "l", action)
	}
	if !bytes.Equal(encode(t, s.Snapshot()), encode(t, restored.Snapshot())) {
		t.Error("a master that has restarted keeps other entries")
	}
	kept := map[string]int{}
	entries, cut := readAudit(t, s, &pb.AuditRequest{})
	for _, entry := range entries {
		kept[entry.User+" "+entry.Action]++
	}
	want := map[string]int{"admin apply": maxAuditEntries, "l apply": 1, "m dry run": 1, "l dry run": reserve - 1, "l ping": 50, "l users renew": reserve - 50}
	if fmt.Sprint(kept) != fmt.Sprint(want) || !cut {
		t.Errorf("kept %v, want %v; the gap is told of: %v", kept, want, cut)
	}
}

func TestALimitedOperatorsEntriesAreMarkedFromClusterVersion2(t *testing.T) {
	for clusterVersion, want := range map[uint32][]rank{1: {rankChange, rankChange}, 2: {rankChange, rankLimited}} {
		s := rankedScenario(t, clusterVersion)
		s.repeatJob("admin", "apply", 1)
		s.repeatJob("l", "apply", 1)
		last := s.audit.records[len(s.audit.records)-2:]
		if got := []rank{last[0].share.rank, last[1].share.rank}; !slices.Equal(got, want) {
			t.Errorf("version %d ranks them %v, want %v", clusterVersion, got, want)
		}
	}
}
