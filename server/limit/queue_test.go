package limit

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestARushFromOneAddressIsServedWithNoRefusalAndNoIdleTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rounds = 8
		l, began := New(func(string) {}), time.Now()
		l.files = rounds * maxUnauthenticatedPerSource * 2
		var fleet sync.WaitGroup
		for range rounds * maxUnauthenticatedPerSource {
			fleet.Go(func() {
				s := from("192.0.2.1")
				c, err := l.enter(s)
				if err != nil {
					t.Error(err)
					return
				}
				time.Sleep(100 * time.Millisecond)
				if s.closed {
					t.Error("it had to make way")
				}
				c.Close()
			})
		}
		fleet.Wait()
		if time.Since(began) != rounds*100*time.Millisecond || l.waiting+len(l.queues) != 0 {
			t.Errorf("it took %s, and left %d waiting in %d lines", time.Since(began), l.waiting, len(l.queues))
		}
	})
}

func TestSlowCallersInARushDoNotAllEvictEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(func(string) {})
		l.files = 4 * maxUnauthenticatedPerSource
		var fleet sync.WaitGroup
		var ousted atomic.Int32
		for range 2 * maxUnauthenticatedPerSource {
			fleet.Go(func() {
				if c, err := l.enter(from("192.0.2.1")); err != nil {
					t.Error(err)
				} else if !l.pause("", handshakeTimeout+time.Second, c.gone) {
					ousted.Add(1)
				} else {
					c.Close()
				}
			})
		}
		fleet.Wait()
		if ousted.Load() == 0 || ousted.Load() > 32 {
			t.Errorf("%d had to make way", ousted.Load())
		}
	})
}

func TestTheQueueIsBoundedAndEndsWithTheMaster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(func(string) {})
		l.files = maxUnauthenticatedPerSource + 1
		for range maxUnauthenticatedPerSource {
			mustAdmit(t, l, from("192.0.2.1")).pauseTimeout()
		}
		outcomes := make(chan error)
		knock := func(ip string) {
			go func() { _, err := l.enter(from(ip)); outcomes <- err }()
			synctest.Wait()
		}
		expect := func(who string, want error, after time.Duration) {
			began := time.Now()
			if err := <-outcomes; !errors.Is(err, want) || time.Since(began) != after {
				t.Errorf("%s got %v after %s, want %v after %s", who, err, time.Since(began), want, after)
			}
		}
		knock("192.0.2.1")
		knock("192.0.2.1")
		expect("one past the spare files", errNoRoom, 0)
		expect("one that waited", errNoRoom, longestWait)
		knock("192.0.2.1")
		knock("192.0.2.2")
		expect("one from another address", nil, 0)
		l.Close()
		expect("one that waited at the stop", net.ErrClosed, 0)
	})
}
