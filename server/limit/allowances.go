package limit

import (
	"math"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/rate"
)

// docs/security.md states these figures.
const (
	maxUnauthenticated          = 2048             // connections that have shown no certificate
	maxUnauthenticatedPerSource = 256              // of those, from one source
	maxWaiting                  = 16384            // for room among them
	longestWait                 = 10 * time.Second // half of what a caller allows for connecting
	handshakeTimeout            = 5 * time.Second
	callBytes                   = 2 << 10 // what opening a call counts as, so that the byte rate bounds refused calls too
	failedEnrolmentWait         = time.Second
)

// allowance bounds a share.
type allowance struct {
	maxConns, maxCalls, maxHeld int
	byteRate                    rate.Limit
}

var (
	noRate            = rate.Limit{Burst: 1, PerSecond: math.Inf(1)}
	evictionsPerQueue = rate.Limit{Burst: 8, PerSecond: 16}
	failedEnrolments  = rate.Limit{Burst: 32, PerSecond: 1}

	// Each connection without a current certificate is a caller of its own.
	noCertificate = allowance{maxConns: 1, maxCalls: 2, maxHeld: 128 << 10, byteRate: rate.Limit{Burst: 256 << 10, PerSecond: 32 << 10}}
	minion        = allowance{maxConns: 4, maxCalls: 8, maxHeld: math.MaxInt, byteRate: rate.Limit{Burst: 32 << 20, PerSecond: 1 << 20}}
	user          = allowance{maxConns: 256, maxCalls: 256, maxHeld: math.MaxInt, byteRate: noRate}
	master        = allowance{maxConns: math.MaxInt, maxCalls: math.MaxInt, maxHeld: math.MaxInt, byteRate: noRate}
)

func allowanceOf(role pki.Role) *allowance {
	switch role {
	case pki.Minion:
		return &minion
	case pki.Master:
		return &master
	default:
		return &user
	}
}

// Cost is a kind of work that a minion can cause.
type Cost int

// The costs.
const (
	Message   Cost = iota // any request or heartbeat
	Write                 // to the Raft log
	Render                // of its pillar
	Signature             // or other use of a key, with the small write that holds a certificate's extra names
	MineQuery
	Event // of its own
	costs
)

var rates = [costs]struct {
	limit string
	rate  rate.Limit
}{
	Message:   {"messages", rate.Limit{Burst: 2000, PerSecond: 500}},
	Write:     {"writes", rate.Limit{Burst: 32, PerSecond: 0.5}},
	Render:    {"renders", rate.Limit{Burst: 16, PerSecond: 1}},
	Signature: {"signatures", rate.Limit{Burst: 1000, PerSecond: 1}},
	MineQuery: {"mine_queries", rate.Limit{Burst: 200, PerSecond: 10}},
	Event:     {"events", rate.Limit{Burst: 100, PerSecond: 1}},
}
