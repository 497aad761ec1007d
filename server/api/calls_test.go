package api_test

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	api := f.Minion("a")
	job := f.SubmitApply("a", "a: 1")
	assigner := f.Jobs.Assigner
	f.Jobs.Assigner = nil
	for range 10 { // more than a node's calls at once
		if _, err := api.Claim(f.Ctx, &pb.ClaimRequest{Job: job}); status.Code(err) != codes.Internal {
			t.Fatalf("got %v", err)
		}
	}
	f.Jobs.Assigner = assigner
	if must.Get(api.Claim(f.Ctx, &pb.ClaimRequest{Job: job})).Work == nil {
		t.Error("the job was lost")
	}
}
