package e2e

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/harness"
)

// mistakeSetup is a cluster with the node w1, and all the wrong addresses, tokens and files that mistakes need.
type mistakeSetup struct {
	*harness.Cluster
	values map[string]string
}

func newMistakeSetup(t *testing.T) *mistakeSetup {
	s := &mistakeSetup{Cluster: harness.NewCluster(t)}
	used, revoked, token := s.Token(), s.Token(), s.Token()
	s.StartMinion("w1", "--token", used)
	s.AwaitOnline("w1", true)
	s.Kmaster("token", "revoke", revoked).Expect(0)
	mistyped := succeed(pki.ParseToken(token))
	mistyped.Secret = pki.NewToken("").Secret
	s.values = map[string]string{
		"MASTER": s.Address, "CLOSED": harness.FreeAddress(t), "OTHER_INTERFACE": strings.Replace(s.Address, "127.0.0.1", "127.0.0.2", 1),
		"TOKEN": token, "USED": used, "REVOKED": revoked, "CUT": token[:60], "MISTYPED": mistyped.Encode(),
		"EXPIRED": s.Token("--ttl", "1ns"), "FOR_WEB": s.Token("--id", "web-*"),
		"FOR_MASTER": s.Token("--for", "master"), "EXPIRED_FOR_MASTER": s.Token("--for", "master", "--ttl", "1ns"),
	}
	s.addOtherServers(t)
	s.addForeignCluster(t)
	s.addPublicFolder(t)
	s.Write("tree/states/top.sls", "")
	s.Write("misspelt.yaml", "listen: 127.0.0.1:0\ndatadir: new\n")
	s.Write("salt.yaml", "file_roots: /srv/salt\n")
	s.Write("damaged.yaml", strings.Replace(s.Read("master/admin.yaml"), "END EC", "", 1))
	return s
}

func succeed[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (s *mistakeSetup) words(row int, line string) []string {
	s.values["NEW"] = fmt.Sprint("new", row)
	return strings.Fields(os.Expand(line, func(name string) string { return s.values[name] }))
}

func newListener(t *testing.T) net.Listener {
	listener := succeed(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	return listener
}

func (s *mistakeSetup) addOtherServers(t *testing.T) {
	web, secureWeb := httptest.NewServer(http.NotFoundHandler()), httptest.NewUnstartedServer(http.NotFoundHandler())
	secureWeb.Config.ErrorLog = log.New(io.Discard, "", 0)
	secureWeb.StartTLS()
	t.Cleanup(web.Close)
	t.Cleanup(secureWeb.Close)
	silent, curt := newListener(t), newListener(t)
	go func() {
		for conn, err := curt.Accept(); err == nil; conn, err = curt.Accept() {
			conn.Close()
		}
	}()
	for name, listener := range map[string]net.Listener{"WEB": web.Listener, "SECURE_WEB": secureWeb.Listener, "SILENT": silent, "CURT": curt} {
		s.values[name] = listener.Addr().String()
	}
}

// addForeignCluster has the credentials of another cluster, and masters of it whose clocks are off. Their certificates
// are what a master would issue whose clock was so.
func (s *mistakeSetup) addForeignCluster(t *testing.T) {
	other := newForeignCluster(t)
	s.values["FOREIGN"] = other.token()
	for name, skew := range map[string]time.Duration{"foreign": 0, "ahead": 48 * time.Hour, "behind": -365 * 24 * time.Hour} {
		listener := newListener(t)
		other.serve(listener, skew)
		if skew != 0 {
			s.values[strings.ToUpper(name)] = listener.Addr().String()
		}
		user := other.credentials(pki.User, skew)
		user.Master = listener.Addr().String()
		s.Write(name+".yaml", string(succeed(user.Encode(""))))
		node := other.credentials(pki.Minion, skew)
		s.Write(name+"/identity.json", string(succeed(json.Marshal(map[string]any{
			"version": 1, "id": "admin", "key": node.Key, "cert": node.Cert, "ca": pki.PinOf(other.Certificate),
		}))))
	}
}

type foreignCluster struct {
	*pki.Authority
	t *testing.T
}

func newForeignCluster(t *testing.T) foreignCluster {
	return foreignCluster{succeed(pki.NewAuthority()), t}
}

func (f foreignCluster) token() string { return pki.NewToken(pki.PinOf(f.Certificate)).Encode() }

func (f foreignCluster) credentials(role pki.Role, skew time.Duration) pki.Credentials {
	key := succeed(pki.NewKey())
	cert := succeed(f.Issue(pki.Identity{Role: role, Name: "admin"}, key.Public()))
	cert.NotBefore, cert.NotAfter = cert.NotBefore.Add(skew), cert.NotAfter.Add(skew)
	shifted := succeed(x509.CreateCertificate(rand.Reader, cert, f.Certificate, key.Public(), f.Key))
	return pki.Credentials{CA: pki.EncodeCertificate(f.Certificate.Raw), Cert: pki.EncodeCertificate(shifted), Key: succeed(pki.EncodeKey(key))}
}

// serve runs a master that can only renew certificates.
func (f foreignCluster) serve(listener net.Listener, skew time.Duration) {
	master := f.credentials(pki.Master, skew)
	config := &tls.Config{
		Certificates: []tls.Certificate{succeed(tls.X509KeyPair([]byte(master.Cert+master.CA), []byte(master.Key)))},
		ClientAuth:   tls.RequestClientCert,
	}
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(config)))
	pb.RegisterEnrolmentServiceServer(server, sameAgain{})
	go func() { _ = server.Serve(listener) }() // it ends with Stop
	f.t.Cleanup(server.Stop)
}

// sameAgain renews a certificate that it has only just issued.
type sameAgain struct {
	pb.UnimplementedEnrolmentServiceServer
}

func (sameAgain) Renew(ctx context.Context, _ *pb.RenewRequest) (*pb.RenewResponse, error) {
	caller, _ := peer.FromContext(ctx)
	return &pb.RenewResponse{Certificate: caller.AuthInfo.(credentials.TLSInfo).State.PeerCertificates[0].Raw}, nil
}

// addPublicFolder puts the programs where any user can run them, beside a folder for anyone and one for nobody.
func (s *mistakeSetup) addPublicFolder(t *testing.T) {
	dir := succeed(os.MkdirTemp("", "kmaster-public-")) // others cannot enter a test's own folder
	t.Cleanup(func() { os.RemoveAll(dir) })
	open, locked := filepath.Join(dir, "open"), filepath.Join(dir, "locked")
	s.values["PUBLIC"], s.values["OPEN"], s.values["LOCKED"] = dir, open, locked
	if err := errors.Join(
		os.Link(harness.Program(t, "kmaster"), filepath.Join(dir, "kmaster")), os.Link(harness.Program(t, "kminion"), filepath.Join(dir, "kminion")),
		os.Mkdir(locked, 0), os.MkdirAll(open+"/states", 0o755), os.Chmod(open, 0o777), os.Chmod(dir, 0o755),
	); err != nil {
		t.Fatal(err)
	}
}

// failUnprivileged runs a program as a user who is not root, and returns what it said before it exited with 1.
func (s *mistakeSetup) failUnprivileged(t *testing.T, words []string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(s.values["PUBLIC"], words[0]), words[1:]...)
	cmd.Dir, cmd.Env = s.values["OPEN"], []string{}
	if os.Geteuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("%s: %v, after:\n%s", words, err, out)
	}
	return string(out)
}
