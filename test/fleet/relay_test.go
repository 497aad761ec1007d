package fleet

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"kmaster/test/must"
)

// relay is a network between a test's own master and its callers, which the test can cut and measure.
type relay struct {
	address  string
	up, down atomic.Int64 // bytes to and from the master

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

func newRelay(t *testing.T, master string) *relay {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	r := &relay{address: listener.Addr().String()}
	t.Cleanup(func() {
		listener.Close()
		r.setCut(true)
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			r.join(near, master)
		}
	}()
	return r
}

func (r *relay) join(near net.Conn, master string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		near.Close()
		return
	}
	far, err := net.Dial("tcp", master)
	if err != nil {
		near.Close()
		return
	}
	r.conns = append(r.conns, near, far)
	go pump(far, near, &r.up)
	go pump(near, far, &r.down)
}

func pump(to, from net.Conn, count *atomic.Int64) {
	defer to.Close()
	_, _ = io.Copy(to, io.TeeReader(from, counter{count})) // any end is the end of the connection
}

type counter struct{ *atomic.Int64 }

func (c counter) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

func (r *relay) setCut(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut = cut
	for _, conn := range r.conns {
		conn.Close()
	}
	r.conns = nil
}

// behindRelay starts a node whose link a test controls.
func (n *node) behindRelay() *relay {
	r := newRelay(n.cluster.t, n.cluster.admin.Master)
	n.Masters = []string{r.address}
	n.start()
	return r
}
