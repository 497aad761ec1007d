package mastertest

import (
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/test/must"
)

// Issue makes a certificate for a new key, which no master has enrolled.
func Issue(authority *pki.Authority, role pki.Role, name string) tls.Certificate {
	key := must.Get(pki.NewKey())
	cert := must.Get(authority.Issue(pki.Identity{Role: role, Name: name}, key.Public()))
	return tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key}
}

// Admin returns a certificate of the built-in admin.
func (m *Master) Admin() tls.Certificate {
	key, _, err := auth.AdminKey(m.Authority, m.Store.User("admin").Seed)
	cert := must.Get(m.Authority.Issue(pki.Identity{Role: pki.User, Name: "admin"}, must.Get(key, err).Public()))
	return tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key}
}

// TLSConfig trusts this master's cluster.
func (m *Master) TLSConfig(certificates ...tls.Certificate) *tls.Config {
	return pki.ClientConfig(pki.PinOf(m.Authority.Certificate), certificates...)
}

// Dial connects to this master, until the test ends.
func (m *Master) Dial(certificates ...tls.Certificate) *wire.Conn {
	conn := must.Get(wire.Dial([]string{m.Address()}, m.TLSConfig(certificates...), time.Second))
	m.T.Cleanup(func() { conn.Close() })
	return conn
}

// Client calls as the built-in admin.
func (m *Master) Client() *client.Client {
	admin := m.Admin()
	c := must.Get(client.New(client.Config{
		Master: []string{m.Address()}, Wait: time.Minute,
		CA: pki.EncodeCertificate(m.Authority.Certificate.Raw), Cert: pki.EncodeCertificate(admin.Certificate[0]),
		Key: must.Get(pki.EncodeKey(admin.PrivateKey.(*ecdsa.PrivateKey))),
	}))
	m.T.Cleanup(func() { c.Close() })
	return c
}

// Enrol enrols a node with a token of its own, and returns its certificate.
func (m *Master) Enrol(id string) tls.Certificate {
	token := pki.NewToken("")
	must.Get(m.Operator.CreateToken(m.Ctx, &pb.CreateTokenRequest{
		Id: token.ID, SecretHash: pki.SecretHash(token.Secret), Grant: &pb.Grant{Uses: 1}, Ttl: durationpb.New(time.Hour),
	}))
	return m.EnrolWith(token, id)
}

// EnrolWith is Enrol with a given token.
func (m *Master) EnrolWith(token pki.Token, id string, addresses ...string) tls.Certificate {
	key := must.Get(pki.NewKey())
	response := must.Get(pb.NewEnrolmentServiceClient(m.Dial()).Enrol(m.Ctx, &pb.EnrolRequest{
		TokenId: token.ID, TokenSecret: token.Secret, Node: id, CertificateRequest: must.Get(pki.NewRequest(key)), Addresses: addresses,
	}))
	return tls.Certificate{Certificate: [][]byte{response.Certificate}, PrivateKey: key}
}

// Minion enrols a node, and calls as that node.
func (m *Master) Minion(id string) pb.MinionServiceClient {
	return pb.NewMinionServiceClient(m.Dial(m.Enrol(id)))
}

// Users calls as the built-in admin.
func (m *Master) Users() pb.UserServiceClient { return pb.NewUserServiceClient(m.Dial(m.Admin())) }

// AddUser adds a user, and returns their certificate.
func (m *Master) AddUser(name, role, target string) tls.Certificate {
	key := must.Get(pki.NewKey())
	response := must.Get(m.Users().AddUser(m.Ctx, &pb.AddUserRequest{
		Name: name, Rights: &pb.Rights{Role: role, Target: target}, CertificateRequest: must.Get(pki.NewRequest(key)),
	}))
	return tls.Certificate{Certificate: [][]byte{response.Certificate}, PrivateKey: key}
}

// Expire returns a certificate for the same holder and key that ended a while ago.
func (m *Master) Expire(cert tls.Certificate) tls.Certificate {
	leaf := must.Get(x509.ParseCertificate(cert.Certificate[0]))
	cert.Certificate = [][]byte{must.Get(m.Authority.IssueUntil(pki.IdentityOf(leaf), leaf.PublicKey, time.Now().Add(-time.Hour))).Raw}
	return cert
}
