package rotation_test

import (
	"crypto/tls"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestNothingThatTheOldCACertifiedIsServedAfterTheDrop(t *testing.T) {
	t.Parallel()
	m := mastertest.New(t)
	holders := map[string]tls.Certificate{
		"master": mastertest.Issue(m.Authority, pki.Master, m.Store.ID), "admin": m.Admin(), "user": m.AddUser("u", "viewer", ""), "node": m.Enrol("w1"),
	}
	call := func(name string, conn *wire.Conn) (err error) {
		if name == "master" {
			_, err = storepb.NewPeerServiceClient(conn).Term(m.Ctx, &storepb.TermRequest{})
		} else {
			_, err = pb.NewEnrolmentServiceClient(conn).Renew(m.Ctx, &pb.RenewRequest{})
		}
		return err
	}
	open := map[string]*wire.Conn{}
	for name, cert := range holders {
		open[name] = m.Dial(cert)
		must.Succeed(t, call(name, open[name]))
	}
	raft := must.Get(storepb.NewPeerServiceClient(open["master"]).Raft(m.Ctx))

	must.Get(m.Client().RotateKeys(m.Ctx, client.KeySelection{Names: []string{fsm.OwnCAName}, SkipOffline: true}, ""))
	must.Eventually(t, "the rotation ends", func() bool { return m.Store.LatestRotation().Finished != nil })

	_, err := raft.Recv()
	must.Equal(t, "the end of a master's stream", status.Code(err), codes.Unavailable)
	m.Authority = m.CAs().Issuer // so that the new connections fail for their own certificates
	for name, cert := range holders {
		must.Equal(t, "the open connection of the "+name, status.Code(call(name, open[name])), codes.Unavailable)
		must.Equal(t, "a new connection of the "+name, status.Code(call(name, m.Dial(cert))), codes.Unavailable)
	}
	must.Succeed(t, call("admin", m.Dial(m.Admin())))
}

func TestAMinionThatCannotMoveToANewCAIsNamedFirst(t *testing.T) {
	t.Parallel()
	m := mastertest.New(t)
	conn := must.Get(grpc.NewClient(m.Address(), grpc.WithTransportCredentials(credentials.NewTLS(m.TLSConfig(m.Enrol("old"))))))
	defer conn.Close()
	stream := must.Get(pb.NewMinionServiceClient(conn).Attach(metadata.AppendToOutgoingContext(m.Ctx, wire.ProtocolHeader, "1")))
	must.Succeed(t, stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Hello{Hello: &pb.Hello{}}}))
	must.Get(stream.Recv())

	_, err := m.Client().RotateKeys(m.Ctx, client.KeySelection{All: true, SkipOffline: true}, "")
	must.FailWith(t, err, "upgrade kminion on old")
	must.Equal(t, "the rotation", m.Store.LatestRotation(), nil)
}
