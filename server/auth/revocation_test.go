package auth_test

import (
	"errors"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestRemovalEndsAStreamThatIsWaitingForItsCaller(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	upload := must.Get(pb.NewOperatorServiceClient(f.Dial(f.AddUser("o", "operator", ""))).UploadBlobs(f.Ctx))
	attach := must.Get(f.Minion("n").Attach(f.Ctx))
	must.Eventually(t, "both streams are open", func() bool { return f.Guard.OpenStreams() >= 2 })
	must.Get(f.Users().RemoveUser(f.Ctx, &pb.RemoveUserRequest{Name: "o", Request: pki.NewID()}))
	must.Get(f.Operator.RemoveNode(f.Ctx, &pb.RemoveNodeRequest{Id: "n", Request: pki.NewID()}))
	for _, err := range []error{upload.RecvMsg(&pb.UploadBlobsResponse{}), attach.RecvMsg(&pb.AttachResponse{})} {
		if status.Code(err) != codes.Unavailable {
			t.Errorf("the stream ended with %v, want its connection closed", err)
		}
	}
}

func TestOnlyMembersMayCallAsMasters(t *testing.T) {
	leader, follower, _ := mastertest.StartThree(t)
	as := func(name string) storepb.PeerServiceClient {
		conn := must.Get(wire.Dial([]string{leader.Address()}, must.Get(leader.CAs.PeerConfig(name)), time.Second))
		t.Cleanup(func() { conn.Close() })
		return storepb.NewPeerServiceClient(conn)
	}
	_, err := as("outsider").Term(t.Context(), &storepb.TermRequest{})
	must.FailWith(t, err, "outsider is not a master of this cluster")

	former := as(follower.Store.ID)
	stream := must.Get(former.Raft(t.Context()))
	must.Get(former.Term(t.Context(), &storepb.TermRequest{}))
	mastertest.Soon(t, func() error {
		return leader.Store.ChangeMaster(&storepb.ChangeMaster{Id: follower.Store.ID, Status: storepb.MemberStatus_MEMBER_STATUS_LEAVING})
	})
	_, err = stream.Recv()
	must.FailWith(t, err, "was removed")
	_, err = former.Term(t.Context(), &storepb.TermRequest{})
	must.Equal(t, "the code", wire.CodeOf(err), wire.MasterRemoved)
	must.FailWith(t, err, "was removed")
	mastertest.Soon(t, func() error {
		return mastertest.Unless(errors.Is(follower.Store.Err(), cluster.ErrRemoved), "the removed master goes on")
	})
	must.FailWith(t, follower.Store.Sync(t.Context()), "was removed")
}
