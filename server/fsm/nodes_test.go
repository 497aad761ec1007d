package fsm

import (
	"testing"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func TestALateRepeatOfSetNodeLeavesANewerChangeAlone(t *testing.T) {
	s := newScenario(t, "a")
	set := func(request, provider string) {
		s.do(&storepb.Command{Change: &storepb.Command_SetNode{SetNode: &pb.SetNodeRequest{Id: "a", Provider: &provider, Request: request}}})
	}
	set("first", "aws")
	set("second", "gce")
	s.reload()
	set("first", "aws")
	if got := s.Node("a").Provider; got != "gce" {
		t.Errorf("the provider is %s, want gce", got)
	}
}
