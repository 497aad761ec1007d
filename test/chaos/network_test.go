package chaos

import (
	"io"
	"net"
	"sync"
)

// cut is a fault in one direction between two parties.
type cut struct {
	from, to string
	// A silent cut holds back what from sends, until it heals and TCP would send it again. Any other resets the
	// connections that from dials.
	silent bool
}

func between(these, those []string, silent bool) []cut {
	return append(oneWay(these, those, silent), oneWay(those, these, silent)...)
}

func oneWay(senders, receivers []string, silent bool) (cuts []cut) {
	for _, from := range senders {
		for _, to := range receivers {
			cuts = append(cuts, cut{from, to, silent})
		}
	}
	return cuts
}

// network is the relays in front of the masters. They serve only the processes that it has been told of.
type network struct {
	mu      sync.Mutex
	changed *sync.Cond
	pids    map[string]int // by party
	cuts    map[cut]int    // faults may overlap
	flows   map[*flow]bool
}

type flow struct {
	dialler, target string
	near, far       *net.TCPConn
}

func (f *flow) reset() {
	abort(f.near)
	abort(f.far)
}

func abort(conn *net.TCPConn) {
	_ = conn.SetLinger(0) // it may be closed already
	conn.Close()
}

func newNetwork() *network {
	n := &network{pids: map[string]int{}, cuts: map[cut]int{}, flows: map[*flow]bool{}}
	n.changed = sync.NewCond(&n.mu)
	return n
}

func (n *network) admit(party string, pid int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pids[party] = pid
}

func (n *network) sever(cuts []cut) (heal func()) {
	n.count(cuts, 1)
	return func() { n.count(cuts, -1) }
}

func (n *network) count(cuts []cut, step int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range cuts {
		n.cuts[c] += step
	}
	for f := range n.flows {
		if n.cuts[cut{from: f.dialler, to: f.target}] > 0 {
			f.reset()
		}
	}
	n.changed.Broadcast()
}

// relay passes the listener's connections to the party at address, until the listener is closed.
func (n *network) relay(listener net.Listener, party, address string) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go n.carry(near.(*net.TCPConn), party, address)
	}
}

func (n *network) carry(near *net.TCPConn, party, address string) {
	far, err := net.Dial("tcp", address)
	if err != nil {
		abort(near)
		return
	}
	f := &flow{dialler: n.dialler(near), target: party, near: near, far: far.(*net.TCPConn)}
	defer f.reset()
	if f.dialler == "" {
		return
	}
	n.mu.Lock()
	n.flows[f] = true
	n.mu.Unlock()
	n.count(nil, 0) // resets it if it is cut
	var pumps sync.WaitGroup
	pumps.Go(func() { n.pump(f.near, f.far, cut{f.dialler, f.target, true}) })
	pumps.Go(func() { n.pump(f.far, f.near, cut{f.target, f.dialler, true}) })
	pumps.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.flows, f)
}

// pump copies one direction of a connection. Silence holds back its end too.
func (n *network) pump(from io.Reader, to *net.TCPConn, silence cut) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		size, readErr := from.Read(buffer)
		n.mu.Lock()
		for n.cuts[silence] > 0 {
			n.changed.Wait()
		}
		n.mu.Unlock()
		if _, err := to.Write(buffer[:size]); err != nil || readErr != nil {
			return
		}
	}
}
