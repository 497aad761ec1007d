package api_test

import (
	"crypto/x509"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestAnExpiredCopyRenewsWhileItsUserIsCurrent(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	stale := f.Expire(f.AddUser("ci", "viewer", ""))
	_, err := pb.NewUserServiceClient(f.Dial(stale)).WhoAmI(f.Ctx, &pb.WhoAmIRequest{})
	must.FailWith(t, err, "the certificate expired at")
	renewed := stale
	renewed.Certificate = [][]byte{must.Get(pb.NewEnrolmentServiceClient(f.Dial(stale)).Renew(f.Ctx, &pb.RenewRequest{})).Certificate}
	must.Get(pb.NewUserServiceClient(f.Dial(renewed)).WhoAmI(f.Ctx, &pb.WhoAmIRequest{}))

	must.Get(f.Users().RemoveUser(f.Ctx, &pb.RemoveUserRequest{Name: "ci", Request: pki.NewID()}))
	f.AddUser("ci", "viewer", "")
	_, err = pb.NewEnrolmentServiceClient(f.Dial(stale)).Renew(f.Ctx, &pb.RenewRequest{})
	must.FailWith(t, err, "the user ci was removed")
}

func TestUseInTheLastThirdExtendsAUserOnce(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	cert := f.Expire(mastertest.Issue(f.Authority, pki.User, "ci"))
	user := &storepb.User{
		User:    &pb.User{Name: "ci", Rights: &pb.Rights{Role: "operator", Target: "w*"}, Expires: timestamppb.New(time.Now().Add(time.Hour))},
		KeyHash: pki.KeyHash(must.Get(x509.ParseCertificate(cert.Certificate[0])).RawSubjectPublicKeyInfo),
	}
	if err := f.Store.Commit(&storepb.Command{Change: &storepb.Command_AddUser{AddUser: user}}); err != nil {
		t.Fatal(err)
	}
	renew := func() time.Time {
		response := must.Get(pb.NewEnrolmentServiceClient(f.Dial(cert)).Renew(f.Ctx, &pb.RenewRequest{}))
		return must.Get(x509.ParseCertificate(response.Certificate)).NotAfter
	}
	first, index := renew(), f.Store.Index()
	if time.Until(first) < pki.DefaultLife-time.Hour || !renew().Equal(first) || f.Store.Index() != index {
		t.Errorf("renewed until %s, and a second renewal made %d commits", first, f.Store.Index()-index)
	}
}
