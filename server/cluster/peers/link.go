package peers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
)

const (
	greetEvery  = 500 * time.Millisecond
	silentAfter = 3 * time.Second
	redialAfter = 200 * time.Millisecond
	// A master that has just started or joined is not reported missing at once.
	complainAfter = 2 * time.Second
)

var errDistrusted = errors.New("the connection was made under a CA that has been replaced")

// link is the connection to one master at one address.
type link struct {
	pool        *Pool
	parent      context.Context
	id, address string
	listed      string // its address in the roster
	stop        context.CancelFunc
	conn        atomic.Pointer[connPair] // nil unless it answers
	version     atomic.Uint32            // as of its last answer
}

func (l *link) keep(ctx context.Context) {
	log, heard, missed := l.pool.log.With("id", l.id, "address", l.address), time.Now(), false
	for leftOut := false; ; {
		err := l.connectAndGreet(ctx, func() {
			heard = time.Now()
			if missed {
				missed = false
				log.Info("a master answers again")
			}
		})
		if wire.CodeOf(err) == wire.MasterRemoved {
			l.pool.store.Expel()
		}
		if errors.Is(err, errDistrusted) {
			continue
		}
		if wait.Sleep(ctx, redialAfter) != nil {
			return
		}
		if !missed && time.Since(heard) > complainAfter {
			missed = true
			log.Warn("a master does not answer", "error", wire.Plain(err))
		}
		if pki.IsReplaced(err) && !leftOut {
			leftOut = true
			log.Error("a rotation of the cluster's CA has left this master out: run `kmaster masters remove "+l.pool.store.ID+
				"` if it is still listed, empty its data folder, and join with a new token", "error", err)
		}
	}
}

// connectAndGreet connects, and greets the master until it fails to answer. That ends every call to it.
func (l *link) connectAndGreet(ctx context.Context, answered func()) error {
	var handshakes sync.Map // of each *tls.Config, its latest tls.ConnectionState
	urgent, err := l.dial(ctx, &handshakes)
	if err != nil {
		return err
	}
	defer urgent.Close()
	bulk, err := l.dial(ctx, &handshakes)
	if err != nil {
		return err
	}
	defer bulk.Close()
	defer l.conn.Store(nil)
	for conn, checked := (&connPair{urgent, bulk}), uint64(0); ; {
		if edition := l.pool.store.Authority().GetEdition(); edition != checked {
			checked = edition
			for _, state := range handshakes.Range {
				if errors.Is(l.pool.tls.VerifyConnection(state.(tls.ConnectionState)), pki.ErrUntrusted) {
					return errDistrusted
				}
			}
		}
		if err := l.greet(ctx, conn); err != nil {
			return err
		}
		l.conn.Store(conn)
		answered()
		if wait.Sleep(ctx, greetEvery) != nil {
			return ctx.Err()
		}
	}
}

// dial accepts no other master at the address, which would be counted in this one's place.
func (l *link) dial(ctx context.Context, handshakes *sync.Map) (*wire.Conn, error) {
	config := l.pool.tls.Clone()
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if err := l.pool.tls.VerifyConnection(state); err != nil {
			return err
		}
		if name := pki.IdentityOf(state.PeerCertificates[0]).Name; name != l.id {
			return fmt.Errorf("another master, %s, has taken its address", name)
		}
		handshakes.Store(config, state)
		return nil
	}
	conn, err := wire.Dial([]string{l.address}, config, redialAfter)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, silentAfter)
	defer cancel()
	if err := conn.Ready(ctx, func(failure error) error { return failure }); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (l *link) greet(ctx context.Context, conn *connPair) error {
	ctx, cancel := context.WithTimeout(ctx, silentAfter)
	defer cancel()
	s := l.pool.store
	response, err := storepb.NewPeerServiceClient(conn).Greet(ctx, &storepb.GreetRequest{Address: l.pool.address, Edition: s.Roster().GetEdition()})
	if err == nil {
		l.version.Store(max(response.Version, 1))
		s.Learn(response.Roster)
	}
	return err
}

// connPair keeps what a quorum depends on apart from blobs and forwarded commands, which can fill a connection.
type connPair struct{ urgent, bulk *wire.Conn }

func (l *connPair) connFor(method string) *wire.Conn {
	switch method {
	case storepb.PeerService_Raft_FullMethodName, storepb.PeerService_Greet_FullMethodName,
		storepb.PeerService_ReadIndex_FullMethodName, storepb.PeerService_Term_FullMethodName:
		return l.urgent
	}
	return l.bulk
}

func (l *connPair) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	return l.connFor(method).Invoke(ctx, method, request, response, options...)
}

func (l *connPair) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	return l.connFor(method).NewStream(ctx, desc, method, options...)
}
