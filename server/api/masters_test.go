package api_test

import (
	"testing"

	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestARemovalDoesNotCountOnAMasterThatHasJustDied(t *testing.T) {
	leader, follower, dead := mastertest.StartThree(t)
	if err := dead.Close(); err != nil {
		t.Fatal(err)
	}
	_, err := pb.NewMastersServiceClient(leader.Dial(leader.Admin())).RemoveMaster(t.Context(), &pb.RemoveMasterRequest{Master: follower.Store.ID})
	must.FailWith(t, err, "there would be no quorum")
}
