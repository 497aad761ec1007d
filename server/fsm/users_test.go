package fsm

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// askAs applies a command of a user whose key hash is the user's name, or of the built-in admin.
func askAs(s *State, user string, command *storepb.Command) error {
	command.User, command.Time = user, timestamppb.Now()
	if user != BuiltInAdmin {
		command.UserKey = []byte(user)
	}
	return s.Apply(command)
}

func addUserCommand(name, key, role, target string) *storepb.Command {
	user := &pb.User{Name: name, Rights: &pb.Rights{Role: role, Target: target}}
	return &storepb.Command{Change: &storepb.Command_AddUser{AddUser: &storepb.User{User: user, KeyHash: []byte(key)}}}
}

func removeUserCommand(name string) *storepb.Command {
	return &storepb.Command{Change: &storepb.Command_RemoveUser{RemoveUser: &storepb.RemoveUser{Request: &pb.RemoveUserRequest{Name: name, Request: name}}}}
}

func pingCommand(id string, nodes ...string) *storepb.Command {
	job := &storepb.Job{Id: id, Spec: &pb.JobSpec{Work: &pb.JobSpec_Ping{Ping: &pb.Ping{}}}}
	return &storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: job, Nodes: nodes}}}
}

func readAudit(t *testing.T, s *State, request *pb.AuditRequest) (entries []*pb.AuditEntry, cut bool) {
	t.Helper()
	if err := s.Audit(request, func(response *pb.AuditResponse) error {
		cut = cut || response.GetKeptSince() != nil
		if response.GetEntry() != nil {
			entries = append(entries, response.GetEntry())
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return entries, cut
}

func TestTheStateMachineChecksTheUserAgainAndAuditsOnce(t *testing.T) {
	s := New()
	s.putNode(&storepb.Node{Id: "web", Roles: []string{"web"}})
	s.putNode(&storepb.Node{Id: "db", Number: 1})
	backup := func() *storepb.Command {
		return &storepb.Command{Change: &storepb.Command_AuditEvent{AuditEvent: &storepb.AuditEvent{Action: "backup", Request: []byte("1")}}}
	}
	for i, step := range []struct {
		user    string
		command *storepb.Command
		refusal string
	}{
		{"admin", addUserCommand("v", "v", Viewer, ""), ""},
		{"admin", addUserCommand("l", "l", Operator, "role:web"), ""},
		{"admin", addUserCommand("l", "l", Operator, "role:web"), ""},
		{"admin", addUserCommand("Admin", "x", Viewer, ""), "already a user admin"},
		{"v", pingCommand("j1", "web"), "may not do this"},
		{"l", addUserCommand("x", "x", Admin, ""), "may not do this"},
		{"l", pingCommand("j1", "web", "db"), "1 of the 2 nodes"},
		{"l", pingCommand("j1", "web"), ""},
		{"l", pingCommand("j1", "web"), ""},
		{"admin", removeUserCommand("l"), ""},
		{"l", pingCommand("j2", "web"), "was removed"},
		{"admin", addUserCommand("l", "another key", Admin, ""), ""},
		{"admin", removeUserCommand("l"), ""},
		{"l", pingCommand("j2", "web"), "was removed"},
		{"admin", backup(), ""},
		{"admin", backup(), ""},
	} {
		if err := askAs(s, step.user, step.command); (err == nil) != (step.refusal == "") || !strings.Contains(fmt.Sprint(err), step.refusal) {
			t.Errorf("step %d: got %v, want %q", i, err, step.refusal)
		}
	}
	var got []string
	entries, _ := readAudit(t, s, &pb.AuditRequest{})
	for _, e := range entries {
		got = append(got, e.User+":"+e.Action+":"+e.Subject)
	}
	want := []string{"admin:users add:v", "admin:users add:l", "l:ping:j1", "admin:users remove:l", "admin:users add:l", "admin:backup:"}
	if !slices.Equal(got, want) || s.User("l") == nil {
		t.Errorf("got %q, want %q; the user l is %v", got, want, s.User("l"))
	}
}

func TestTheAuditLogIsBoundedAndKeepsAFleetOnce(t *testing.T) {
	s, now := New(), timestamppb.Now()
	var fleet []string
	for i := range 10_000 {
		fleet = append(fleet, fmt.Sprintf("worker-%05d.example.com", i))
	}
	for range 20 {
		s.audit.note(&storepb.AuditRecord{Entry: &pb.AuditEntry{Nodes: fleet}}, now, Version)
	}
	if s.audit.size > 40<<10 {
		t.Errorf("20 jobs on 10,000 nodes take %d bytes", s.audit.size)
	}
	restored := New()
	if err := restored.Restore(bytes.NewReader(encode(t, s.Snapshot()))); err != nil || restored.audit.size != s.audit.size {
		t.Fatalf("restored %d of %d bytes: %v", restored.audit.size, s.audit.size, err)
	}
	if entries, cut := readAudit(t, restored, &pb.AuditRequest{Node: fleet[77], After: 5}); cut || len(entries) != 15 || !slices.Equal(entries[0].Nodes, fleet) {
		t.Errorf("got %d entries, cut: %v", len(entries), cut)
	}
	for range maxAuditEntries {
		restored.audit.note(&storepb.AuditRecord{Entry: &pb.AuditEntry{}}, now, Version)
	}
	if entries, cut := readAudit(t, restored, &pb.AuditRequest{Node: fleet[77]}); !cut || len(entries)+len(restored.audit.sets) > 0 {
		t.Errorf("a full log has %d old entries and %d sets, cut: %v", len(entries), len(restored.audit.sets), cut)
	}
}
