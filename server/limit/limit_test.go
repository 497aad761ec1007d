package limit

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/credentials"

	"kmaster/internal/api/pki"
)

// socket is a connection that carries nothing.
type socket struct {
	net.Conn
	from   net.Addr
	closed bool
}

func (s *socket) RemoteAddr() net.Addr { return s.from }
func (s *socket) Close() error         { s.closed = true; return nil }

func from(ip string) *socket {
	return &socket{from: net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(ip), 1))}
}

func mustAdmit(t *testing.T, l *Limiter, s *socket) *conn {
	t.Helper()
	c, err := l.admit(s)
	if err != nil {
		t.Fatalf("%s: %v", s.from, err)
	}
	return c
}

func connectMinion(t *testing.T, l *Limiter, key string, life time.Duration) *conn {
	t.Helper()
	c := mustAdmit(t, l, from("192.0.2.1"))
	cert := &x509.Certificate{
		RawSubjectPublicKeyInfo: []byte(key), NotAfter: time.Now().Add(life), Subject: pkix.Name{OrganizationalUnit: []string{string(pki.Minion)}},
	}
	if err := c.identify(credentials.TLSInfo{State: tls.ConnectionState{PeerCertificates: []*x509.Certificate{cert}}}); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestOneSourceCannotTakeAllHandshakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, first := New(func(string) {}), from("2001:db8::ffff")
		mustAdmit(t, l, first)
		for i := range maxUnauthenticatedPerSource - 1 {
			mustAdmit(t, l, from(fmt.Sprintf("2001:db8::%x", i)))
		}
		if _, err := l.admit(from("2001:db8::1:1")); !errors.Is(err, errNoRoom) {
			t.Errorf("one more from the same network: %v", err)
		}
		mustAdmit(t, l, from("2001:db8:1::1"))
		time.Sleep(handshakeTimeout)
		mustAdmit(t, l, from("2001:db8::1:1"))
		if !first.closed {
			t.Error("the oldest did not make way")
		}
	})
}

func TestMemoryFollowsTheCallersThatAreThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(func(string) {})
		for i := range 5000 {
			time.Sleep(time.Second)
			connectMinion(t, l, fmt.Sprint(i), time.Hour).Close()
			mustAdmit(t, l, from(fmt.Sprintf("2001:db8:%x::1", i)))
		}
		if len(l.conns) != maxUnauthenticated || len(l.bySource) != maxUnauthenticated || len(l.shares) > 64 {
			t.Errorf("there are %d connections, %d sources and %d shares", len(l.conns), len(l.bySource), len(l.shares))
		}
	})
}

func TestReconnectingEarnsNothingAndExpiryEndsAShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := New(func(string) {}), time.Now()
		for i := range 42 {
			c := connectMinion(t, l, "greedy", time.Hour)
			if err := (&Call{conn: c, ctx: t.Context()}).Spend(Write); err != nil {
				t.Fatal(err)
			}
			c.Close()
			for j := range 10 { // these bring on sweeps
				connectMinion(t, l, fmt.Sprint(i, ".", j), time.Hour).Close()
			}
		}
		if took := time.Since(began); took != 20*time.Second {
			t.Errorf("10 writes past the burst took %s", took)
		}
		if connectMinion(t, l, "greedy", -time.Second).share.allowance != &noCertificate {
			t.Error("an expired certificate has a node's share")
		}
	})
}

func TestAHandshakeIsNotEvictedForTheMastersOwnDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(func(string) {})
		for range cap(l.cpuSlots) {
			l.cpuSlots <- struct{}{}
		}
		for range maxUnauthenticatedPerSource {
			c := mustAdmit(t, l, from("192.0.2.1"))
			go func() {
				if err := c.acquireCPU(); err != nil {
					t.Error(err)
				}
				c.releaseCPU()
			}()
		}
		time.Sleep(time.Minute)
		_, whileQueued := l.admit(from("192.0.2.1"))
		<-l.cpuSlots
		synctest.Wait()
		if _, justAfter := l.admit(from("192.0.2.1")); !errors.Is(whileQueued, errNoRoom) || !errors.Is(justAfter, errNoRoom) {
			t.Errorf("newcomers got %v and %v", whileQueued, justAfter)
		}
	})
}

func TestAnEnrolmentIsNotEvictedForASlowCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(func(string) {})
		commit := func() error { time.Sleep(time.Minute); return nil }
		for range maxUnauthenticatedPerSource {
			call := &Call{conn: mustAdmit(t, l, from("192.0.2.1")), ctx: t.Context()}
			go func() {
				if err := call.Enrol(commit); err != nil {
					t.Error(err)
				}
			}()
		}
		for i, want := range []error{errNoRoom, errNoRoom, nil} { // during the commit, just after it, and once they are idle
			time.Sleep(31 * time.Second)
			if _, err := l.admit(from("192.0.2.1")); !errors.Is(err, want) {
				t.Errorf("newcomer %d got %v, want %v", i, err, want)
			}
		}
	})
}
