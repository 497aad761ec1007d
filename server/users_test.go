package server

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

func (f *fixture) users() pb.UserServiceClient { return pb.NewUserServiceClient(f.dial(f.admin())) }

func (f *fixture) addUser(name, role, target string) tls.Certificate {
	key := must.Get(pki.NewKey())
	response := must.Get(f.users().AddUser(f.ctx, &pb.AddUserRequest{
		Name: name, Rights: &pb.Rights{Role: role, Target: target}, CertificateRequest: must.Get(pki.NewRequest(key)),
	}))
	return tls.Certificate{Certificate: [][]byte{response.Certificate}, PrivateKey: key}
}

func TestRemovalEndsAStreamThatIsWaitingForItsCaller(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	upload := must.Get(pb.NewOperatorServiceClient(f.dial(f.addUser("o", "operator", ""))).UploadBlobs(f.ctx))
	attach := must.Get(f.minion("n").Attach(f.ctx))
	for open := 0; open < 2 && f.ctx.Err() == nil; time.Sleep(time.Millisecond) {
		open = 0
		for range f.streams.Range {
			open++
		}
	}
	must.Get(f.users().RemoveUser(f.ctx, &pb.RemoveUserRequest{Name: "o", Request: pki.NewID()}))
	must.Get(f.operator.RemoveNode(f.ctx, &pb.RemoveNodeRequest{Id: "n", Request: pki.NewID()}))
	for _, err := range []error{upload.RecvMsg(&pb.UploadBlobsResponse{}), attach.RecvMsg(&pb.AttachResponse{})} {
		if status.Code(err) != codes.Unavailable {
			t.Errorf("the stream ended with %v, want its connection closed", err)
		}
	}
}

func TestAnExpiredCopyRenewsWhileItsUserIsCurrent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	stale := f.expire(f.addUser("ci", "viewer", ""))
	_, err := pb.NewUserServiceClient(f.dial(stale)).WhoAmI(f.ctx, &pb.WhoAmIRequest{})
	must.FailWith(t, err, "the certificate expired at")
	renewed := stale
	renewed.Certificate = [][]byte{must.Get(pb.NewEnrolmentServiceClient(f.dial(stale)).Renew(f.ctx, &pb.RenewRequest{})).Certificate}
	must.Get(pb.NewUserServiceClient(f.dial(renewed)).WhoAmI(f.ctx, &pb.WhoAmIRequest{}))

	must.Get(f.users().RemoveUser(f.ctx, &pb.RemoveUserRequest{Name: "ci", Request: pki.NewID()}))
	f.addUser("ci", "viewer", "")
	_, err = pb.NewEnrolmentServiceClient(f.dial(stale)).Renew(f.ctx, &pb.RenewRequest{})
	must.FailWith(t, err, "the user ci was removed")
}

func TestUseInTheLastThirdExtendsAUserOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	cert := f.expire(issue(f.authority, pki.User, "ci"))
	user := &storepb.User{
		User:    &pb.User{Name: "ci", Rights: &pb.Rights{Role: "operator", Target: "w*"}, Expires: timestamppb.New(time.Now().Add(time.Hour))},
		KeyHash: pki.KeyHash(must.Get(x509.ParseCertificate(cert.Certificate[0])).RawSubjectPublicKeyInfo),
	}
	if err := f.store.Commit(&storepb.Command{Change: &storepb.Command_AddUser{AddUser: user}}); err != nil {
		t.Fatal(err)
	}
	renew := func() time.Time {
		response := must.Get(pb.NewEnrolmentServiceClient(f.dial(cert)).Renew(f.ctx, &pb.RenewRequest{}))
		return must.Get(x509.ParseCertificate(response.Certificate)).NotAfter
	}
	first, index := renew(), f.store.Index()
	if time.Until(first) < pki.DefaultLife-time.Hour || !renew().Equal(first) || f.store.Index() != index {
		t.Errorf("renewed until %s, and a second renewal made %d commits", first, f.store.Index()-index)
	}
}
