package dispatch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatArrivesDuringACommitSharesTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sizes []int
		release, full := make(chan struct{}), errors.New("disk full")
		c := newGroupCommitter(func(_ context.Context, items []int) error {
			sizes = append(sizes, len(items))
			<-release
			return full
		})
		go c.run(t.Context())
		var callers sync.WaitGroup
		for i := range maxGroup + 4 {
			callers.Go(func() {
				if err := c.add(t.Context(), i); !errors.Is(err, full) {
					t.Errorf("item %d got %v", i, err)
				}
			})
			synctest.Wait()
		}
		close(release)
		callers.Wait()
		if !slices.Equal(sizes, []int{1, maxGroup, 3}) {
			t.Errorf("the groups were %v", sizes)
		}
	})
}

func TestATrickleSharesCommitsWhileTheFirstLingers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sizes []int
		c := newGroupCommitter(func(_ context.Context, items []int) error {
			sizes = append(sizes, len(items))
			return nil
		})
		c.expected = func(int) int { return 1 + int(45*time.Millisecond/lingerPerNode) }
		go c.run(t.Context())
		var callers sync.WaitGroup
		for i := range 12 {
			callers.Go(func() {
				if err := c.add(t.Context(), i); err != nil {
					t.Error(err)
				}
			})
			time.Sleep(10 * time.Millisecond)
		}
		callers.Wait()
		if !slices.Equal(sizes, []int{5, 5, 2}) {
			t.Errorf("the groups were %v", sizes)
		}
	})
}

func TestNobodyLingersOnceAllHaveCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const nodes = 100
		commits, began := 0, time.Now()
		c := newGroupCommitter(func(context.Context, []int) error { commits++; return nil })
		c.expected = func(int) int { return nodes }
		go c.run(t.Context())
		var callers sync.WaitGroup
		for i := range nodes {
			callers.Go(func() {
				if err := c.add(t.Context(), i); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		if commits != 1 || time.Since(began) != 0 {
			t.Errorf("it took %d commits and %s", commits, time.Since(began))
		}
	})
}
