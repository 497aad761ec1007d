package server

import (
	"context"
	"crypto/ecdsa"
	"crypto/tls"
	"log/slog"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

// fixture is a master that tests call through the bare API, as no well-behaved program would.
type fixture struct {
	*Server
	t        *testing.T
	ctx      context.Context
	operator pb.OperatorServiceClient
}

func newFixture(t *testing.T) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	f := &fixture{t: t, ctx: ctx}
	f.Server = must.Get(Start(ctx, Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	})
	f.operator = pb.NewOperatorServiceClient(f.dial(f.admin()))
	return f
}

func issue(authority *pki.Authority, role pki.Role, name string) tls.Certificate {
	key := must.Get(pki.NewKey())
	cert := must.Get(authority.Issue(pki.Identity{Role: role, Name: name}, key.Public()))
	return tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key}
}

// admin returns a certificate of the built-in admin.
func (f *fixture) admin() tls.Certificate {
	key, _, err := f.adminKey(f.store.User("admin").Seed)
	cert := must.Get(f.authority.Issue(pki.Identity{Role: pki.User, Name: "admin"}, must.Get(key, err).Public()))
	return tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key}
}

func (f *fixture) tlsConfig(certificates ...tls.Certificate) *tls.Config {
	return pki.ClientConfig(pki.PinOf(f.authority.Certificate), certificates...)
}

func (f *fixture) dial(certificates ...tls.Certificate) *wire.Conn {
	conn := must.Get(wire.Dial([]string{f.Address()}, f.tlsConfig(certificates...), time.Second))
	f.t.Cleanup(func() { conn.Close() })
	return conn
}

func (f *fixture) client() *client.Client {
	admin := f.admin()
	c := must.Get(client.New(client.Config{
		Master: []string{f.Address()}, Wait: time.Minute,
		CA: pki.EncodeCertificate(f.authority.Certificate.Raw), Cert: pki.EncodeCertificate(admin.Certificate[0]),
		Key: must.Get(pki.EncodeKey(admin.PrivateKey.(*ecdsa.PrivateKey))),
	}))
	f.t.Cleanup(func() { c.Close() })
	return c
}

func (f *fixture) enrol(id string) tls.Certificate {
	token := pki.NewToken("")
	must.Get(f.operator.CreateToken(f.ctx, &pb.CreateTokenRequest{
		Id: token.ID, SecretHash: pki.SecretHash(token.Secret), Grant: &pb.Grant{Uses: 1}, Ttl: durationpb.New(time.Hour),
	}))
	return f.enrolWith(token, id)
}

func (f *fixture) enrolWith(token pki.Token, id string, addresses ...string) tls.Certificate {
	key := must.Get(pki.NewKey())
	response := must.Get(pb.NewEnrolmentServiceClient(f.dial()).Enrol(f.ctx, &pb.EnrolRequest{
		TokenId: token.ID, TokenSecret: token.Secret, Node: id, CertificateRequest: must.Get(pki.NewRequest(key)), Addresses: addresses,
	}))
	return tls.Certificate{Certificate: [][]byte{response.Certificate}, PrivateKey: key}
}

func (f *fixture) minion(id string) pb.MinionServiceClient {
	return pb.NewMinionServiceClient(f.dial(f.enrol(id)))
}
