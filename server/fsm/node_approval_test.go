package fsm

import (
	"testing"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func TestAnApprovalDuringACatchUpCausesOneMore(t *testing.T) {
	s := newScenario(t, "a")
	s.end(s.submit("r1", "a"), "ok", nil)
	s.join("b")
	running := s.submitAutomatic(catchUp, "b")
	s.do(&storepb.Command{Change: &storepb.Command_SetNode{SetNode: &pb.SetNodeRequest{Id: "b", Vouch: true}}})
	s.end(running, "failed", nil)
	s.wantDue(catchUp, "b")
	s.end(s.submitAutomatic(catchUp, "b"), "failed", nil)
	s.wantDue(catchUp)
}

func TestANodeThatEnrolsBeforeVersion2IsVouchedFor(t *testing.T) {
	s := newScenario(t, "new")
	s.version = 1
	s.join("old")
	if !s.Node("new").Unvouched || s.Node("old").Unvouched {
		t.Errorf("got %v and %v", s.Node("new"), s.Node("old"))
	}
}
