package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/sets"
)

// fakeMaster is a master that only answers health checks, and can be told how.
type fakeMaster struct {
	grpc_health_v1.UnimplementedHealthServer
	net.Listener
	server           *grpc.Server
	all              *[]string
	noQuorum, paused atomic.Bool
}

func (s *fakeMaster) Check(ctx context.Context, _ *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	if err := grpc.SetHeader(ctx, metadata.MD{MastersHeader: *s.all}); err != nil || s.noQuorum.Load() {
		return nil, NoQuorum(errors.New("no quorum"))
	}
	return &grpc_health_v1.HealthCheckResponse{}, nil
}

func (s *fakeMaster) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	return mutable{conn, &s.paused}, err
}

type mutable struct {
	net.Conn
	muted *atomic.Bool
}

func (m mutable) Write(data []byte) (int, error) {
	if m.muted.Load() {
		return len(data), nil
	}
	return m.Conn.Write(data)
}

func succeed[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fakeMasters starts masters, and returns a function that dials them.
func fakeMasters(t *testing.T, count int) ([]*fakeMaster, func(...string) *Conn) {
	authority, addresses := succeed(pki.NewAuthority()), new([]string)
	key := succeed(pki.NewKey())
	cert := succeed(authority.Issue(pki.Identity{Role: pki.Master, Name: "m"}, key.Public()))
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{cert.Raw, authority.Certificate.Raw}, PrivateKey: key}}}
	var masters []*fakeMaster
	for range count {
		s := &fakeMaster{Listener: succeed(net.Listen("tcp", "127.0.0.1:0")), all: addresses, server: grpc.NewServer(grpc.Creds(credentials.NewTLS(config)))}
		grpc_health_v1.RegisterHealthServer(s.server, s)
		masters, *addresses = append(masters, s), append(*addresses, s.Addr().String())
	}
	for _, s := range masters {
		go func() { _ = s.server.Serve(s) }() // ends with Stop
		t.Cleanup(s.server.Stop)
	}
	return masters, func(given ...string) *Conn {
		conn := succeed(Dial(given, pki.ClientConfig(pki.PinOf(authority.Certificate)), time.Second))
		t.Cleanup(func() { conn.Close() })
		return conn
	}
}

func ask(t *testing.T, conn *Conn) error {
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second) // less than gRPC's own keepalive needs
	defer cancel()
	_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return err
}

func TestAConnLearnsTheOtherMastersAndLeavesOneThatFails(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*fakeMaster){
		"dead":      func(s *fakeMaster) { s.server.Stop() },
		"paused":    func(s *fakeMaster) { s.paused.Store(true) },
		"no quorum": func(s *fakeMaster) { s.noQuorum.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			masters, dial := fakeMasters(t, 3)
			conn := dial(masters[0].Addr().String())
			if err := ask(t, conn); err != nil || len(conn.Learned()) != 3 {
				t.Fatalf("learned %v: %v", conn.Learned(), err)
			}
			fail(masters[0])
			fail(masters[1])
			for tries, err := 1, ask(t, conn); err != nil; tries, err = tries+1, ask(t, conn) {
				if status.Code(err) != codes.Unavailable || IsNoQuorum(err) != (name == "no quorum") || tries > 2 {
					t.Fatalf("try %d: %v", tries, err)
				}
			}
			if conn.Master() != masters[2].Addr().String() {
				t.Errorf("it uses %s", conn.Master())
			}
		})
	}
}

func TestAConnKeepsASilentMasterWhileNoOtherAnswers(t *testing.T) {
	t.Parallel()
	masters, dial := fakeMasters(t, 2)
	conn := dial(masters[0].Addr().String())
	masters[1].server.Stop()
	if err := ask(t, conn); err != nil {
		t.Fatal(err)
	}
	masters[0].paused.Store(true)
	time.Sleep(2 * silenceLimit)
	if conn.Master() != masters[0].Addr().String() || conn.Links() != 1 {
		t.Errorf("it uses %q, after %d links", conn.Master(), conn.Links())
	}
}

func TestConnsThatWereGivenOneMasterSpreadOverAll(t *testing.T) {
	t.Parallel()
	masters, dial := fakeMasters(t, 3)
	var used []string
	for len(sets.Union(used)) < len(masters) {
		conn := dial(masters[0].Addr().String())
		if err := conn.Ready(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		conn.Spread(t.Context())
		if err := ask(t, conn); err != nil || len(used) > 100 {
			t.Fatalf("they use %v: %v", used, err)
		}
		used = append(used, conn.Master())
	}
}

func TestTheGivenMastersOutliveWhatWasLearned(t *testing.T) {
	b := newAddressList([]string{"given:1"})
	b.setLearned([]string{"old:1", "given:1"})
	b.setLearned([]string{"new:1"})
	b.demote("new:1")
	if !slices.Equal(b.order, []string{"given:1", "new:1"}) {
		t.Errorf("the order is %v", b.order)
	}
}
