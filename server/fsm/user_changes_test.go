package fsm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func setUserCommand(name, role, target string, noTarget bool) *storepb.Command {
	set := &pb.SetUserRequest{Name: name, Rights: &pb.Rights{Role: role, Target: target}, NoTarget: noTarget}
	return &storepb.Command{Change: &storepb.Command_SetUser{SetUser: set}}
}

// doAs carries out a user's command, a second after the last.
func (s *scenario) doAs(user string, command *storepb.Command) {
	s.t.Helper()
	s.now = s.now.Add(time.Second)
	command.User, command.UserKey = user, s.users[user].KeyHash
	s.do(command)
}

func (s *scenario) makeToken(user, id string) {
	s.t.Helper()
	create := &pb.CreateTokenRequest{Id: id, Grant: &pb.Grant{Uses: 1, Master: strings.HasSuffix(id, "master")}, Ttl: durationpb.New(time.Hour)}
	s.doAs(user, &storepb.Command{Change: &storepb.Command_CreateToken{CreateToken: create}})
}

func (s *scenario) wantUsableTokens(want string) {
	s.t.Helper()
	usable := map[string]bool{}
	for _, token := range s.UsableTokens(s.now) {
		usable[token.Id] = true
	}
	wantKeys(s.t, usable, want)
}

// loseAdmins leaves usable, if all is well, only the tokens whose names start with ok.
func loseAdmins(t *testing.T, clusterVersion uint32) *scenario {
	s := &scenario{State: New(), t: t, now: time.Unix(1e9, 0)}
	s.version = clusterVersion
	for _, name := range []string{"gone", "again", "demoted", "back", "ok"} {
		s.doAs("admin", addUserCommand(name, name, Admin, ""))
		s.makeToken(name, name)
	}
	s.makeToken("gone", "gone-master")
	s.makeToken("admin", "old-key")
	s.doAs("gone", removeUserCommand("gone"))
	for _, command := range []*storepb.Command{
		removeUserCommand("again"), addUserCommand("again", "another key", Admin, ""),
		setUserCommand("demoted", Operator, "", false),
		setUserCommand("back", Viewer, "", false), setUserCommand("back", Admin, "", false),
		setUserCommand("ok", Admin, "", false), removeUserCommand("admin"),
	} {
		s.doAs("ok", command)
	}
	for _, name := range []string{"admin", "again", "back"} {
		s.makeToken(name, "ok-"+name)
	}
	return s
}

func TestTokensEndWithTheRightsOfTheirMaker(t *testing.T) {
	s := loseAdmins(t, 2)
	s.doAs("ok", removeUserCommand("again")) // a repeat of the request
	s.reload()
	s.wantUsableTokens("ok ok-admin ok-again ok-back")
	if ended := fmt.Sprint(s.TokensEndedBy("gone")); ended != "[gone gone-master]" {
		t.Errorf("the removal is said to have ended %s", ended)
	}
}

func TestAChangeToAUserKeepsWhatItLeavesOut(t *testing.T) {
	s := newScenario(t)
	s.version = 2
	s.doAs("admin", addUserCommand("ci", "ci", Operator, "web*"))
	for i, step := range []struct {
		role, target string
		noTarget     bool
		want         string
	}{
		{Operator, "", false, "operator of web*"},
		{"", "db*", false, "operator of db*"},
		{Viewer, "", false, "viewer"},
		{Admin, "", false, "admin"},
		{Operator, "", false, "operator of db*"},
		{"", "", true, "operator"},
		{Operator, "web*", false, "operator of web*"},
		{Viewer, "", true, "viewer"},
		{Operator, "", false, "operator"},
		{Viewer, "", false, "viewer"},
	} {
		s.doAs("admin", setUserCommand("ci", step.role, step.target, step.noTarget))
		s.reload()
		entries, _ := readAudit(t, s.State, &pb.AuditRequest{})
		if got, audited := DescribeRights(s.User("ci").User.Rights), entries[len(entries)-1].Detail; got != step.want || audited != got {
			t.Errorf("step %d: ci is %s, and audited as %s; want %s", i, got, audited, step.want)
		}
	}
	if err := askAs(s.State, "admin", setUserCommand("ci", "", "web*", false)); !strings.Contains(fmt.Sprint(err), "add --role operator") {
		t.Errorf("a target for a viewer gave %v", err)
	}
}

func TestTheTokensOfFormerAdminsEndWithClusterVersion2(t *testing.T) {
	s := loseAdmins(t, 1)
	s.wantUsableTokens("again back demoted gone gone-master ok ok-admin ok-again ok-back old-key")
	s.do(&storepb.Command{Change: &storepb.Command_RaiseVersion{RaiseVersion: &storepb.RaiseVersion{Version: 2}}})
	s.wantUsableTokens("ok ok-admin ok-again ok-back")
}
