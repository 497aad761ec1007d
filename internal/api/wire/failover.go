package wire

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/wait"
)

const (
	// headStart is how long one master has to shake hands before the next is tried as well.
	headStart = 500 * time.Millisecond
	// silenceLimit is how long a master may leave a probe unanswered before another is sought.
	silenceLimit = 2 * time.Second
)

// keepLinked makes a link whenever one is wanted, until ctx ends.
func (c *Conn) keepLinked(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.wanted:
		}
		l := c.search(ctx, c.others(&link{}), func(failure error) { c.publish(nil, failure) })
		for l != nil {
			c.publish(l, nil)
			l = c.hold(ctx, l)
		}
		select { // a request from before the last link is stale; whoever still waits is woken to renew it
		case <-c.wanted:
		default:
		}
		c.publish(nil, nil)
	}
}

// hold watches a link until it ends, and returns its successor if one is ready.
func (c *Conn) hold(ctx context.Context, l *link) (next *link) {
	defer context.AfterFunc(ctx, func() { l.drop(errors.New("the connection is closed")) })()
	interval := max(time.Second, c.maxRedial/3)
	for pause := interval; next == nil && wait.Sleep(l.ctx, pause) == nil; {
		pause = interval - l.quiet()
		if pause > 0 {
			continue
		}
		pause = interval
		if len(c.others(l)) > 0 {
			next = c.replaceIfSilent(l)
		}
	}
	l.drop(fmt.Errorf("%s has stopped answering", l.address))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.masters.demote(l.address)
	return next
}

// replaceIfSilent probes a master. It gives that one up only once another has answered, so that a fleet does not
// abandon masters that are all slow, nor a client the only one that it can reach.
func (c *Conn) replaceIfSilent(l *link) *link {
	unanswered, answered := context.WithCancel(l.ctx)
	defer answered()
	go func() {
		l.probe(unanswered)
		answered()
	}()
	for wait.Sleep(unanswered, silenceLimit) == nil {
		if l.quiet() < silenceLimit { // the answer is queued behind other data
			continue
		}
		next := c.search(unanswered, c.others(l), func(error) {})
		if next == nil || l.quiet() >= silenceLimit {
			return next
		}
		next.drop(nil)
	}
	return nil
}

type attempt struct {
	address string
	link    *link
	err     error
}

// search returns a link to the first master that answers, or nil if ctx ends. It begins on each in turn and keeps at
// all that it has begun, so one that accepts connections and says nothing delays it only by its head start.
func (c *Conn) search(ctx context.Context, addresses []string, failed func(error)) *link {
	var dialling sync.WaitGroup
	defer dialling.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	attempts, failures := make(chan attempt), map[string]error{}
	var turn <-chan time.Time
	for begun, due := 0, true; ; {
		if due && begun < len(addresses) {
			address := addresses[begun]
			dialling.Go(func() { c.redial(ctx, address, attempts) })
			begun, turn = begun+1, time.After(headStart)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-turn:
			due = true
		case a := <-attempts:
			if a.err == nil {
				return a.link
			}
			due, failures[a.address] = failures[a.address] == nil, a.err
			if len(failures) == len(addresses) {
				failed(failureToReport(failures))
			}
		}
	}
}

// failureToReport picks the failure to report. Another program at one address does not mean that the credentials are wrong,
// but a master that has replaced their CA does.
func failureToReport(failures map[string]error) (err error) {
	addresses := slices.Sorted(maps.Keys(failures))
	if at := slices.IndexFunc(addresses, func(address string) bool { return pki.IsReplaced(failures[address]) }); at >= 0 {
		return failures[addresses[at]]
	}
	for _, address := range addresses {
		err = failures[address]
		if !IsMistake(err) {
			break
		}
	}
	return err
}

func (c *Conn) redial(ctx context.Context, address string, attempts chan<- attempt) {
	for pause := (wait.Backoff{Max: c.maxRedial}); ; {
		l, err := openLink(ctx, address, c.config)
		select {
		case attempts <- attempt{address, l, err}:
		case <-ctx.Done():
			if l != nil {
				l.drop(nil)
			}
		}
		if err == nil || pause.Wait(ctx) != nil {
			return
		}
	}
}
