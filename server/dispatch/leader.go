package dispatch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/status"

	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster"
)

const (
	exchangeInterval = 150 * time.Millisecond
	exchangeLimit    = 2 * time.Second
	// refreshLimit covers an election and the wait for the old leader after it.
	refreshLimit = 4 * time.Second
	refreshPause = 20 * time.Millisecond
)

// lead enforces deadlines, and commits the events of nodes, for one leader term.
func (d *Dispatcher) lead(ctx context.Context) {
	var masters []string
	for _, master := range d.Store.Masters() {
		masters = append(masters, master.ID)
	}
	d.mu.Lock()
	d.beginLeading(masters)
	d.mu.Unlock()
	var observing sync.WaitGroup
	defer observing.Wait()
	observing.Go(func() { d.observeNodes(ctx) })
	for pause := sweepInterval; wait.Sleep(ctx, pause) == nil; {
		ends, checked := d.overdue()
		d.enforceDeadlines(ends)
		pause = min(max(time.Duration(checked)*sweepPausePerTask, sweepInterval), longestSweepPause)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.followers = nil
}

// Exchange answers a follower.
func (d *Dispatcher) Exchange(follower string, request *storepb.ExchangeRequest) (*storepb.ExchangeResponse, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.answer(follower, request)
}

// callLeader makes one exchange, unless this master leads.
func (d *Dispatcher) callLeader(ctx context.Context) error {
	leader, known := d.Peers.Leader()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.followers != nil {
		d.complete = d.checkFollowers()
		return nil
	}
	if !known {
		return errors.New("no leader is known")
	}
	request := d.ask()
	d.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, exchangeLimit)
	defer cancel()
	response, err := storepb.NewPresenceServiceClient(leader).Exchange(ctx, request)
	d.mu.Lock()
	if err != nil {
		d.leader = nil
	} else if d.followers == nil {
		d.accept(request, response)
	}
	return err
}

// Announce returns once the leader knows of the nodes that have attached here. On the leader it costs nothing.
func (d *Dispatcher) Announce(ctx context.Context) error { return d.exchangeUntil(ctx, false) }

// Refresh returns once Online knows of every node that any master has announced. On a lone master it costs nothing.
func (d *Dispatcher) Refresh(ctx context.Context) error { return d.exchangeUntil(ctx, true) }

func (d *Dispatcher) exchangeUntil(ctx context.Context, complete bool) error {
	if d.Store.Lone() {
		return nil
	}
	for began := time.Now(); ; time.Sleep(refreshPause) {
		err := d.exchanges.add(ctx, struct{}{})
		d.mu.Lock()
		done := err == nil && (d.complete || !complete)
		d.mu.Unlock()
		switch {
		case done:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, cluster.ErrNotCommitted): // the master is stopping
			return err
		case time.Since(began) > refreshLimit:
			return fmt.Errorf("%w: this master cannot learn from the leader which nodes are online: %s", cluster.ErrNoQuorum, status.Convert(err).Message())
		}
	}
}
