package cluster

import (
	"sync"
	"testing"
	"time"
)

func TestTheLogIsCutAsItGrows(t *testing.T) {
	t.Parallel()
	s := open(t, t.TempDir())
	defer s.Close()
	var committing sync.WaitGroup
	for range 100 {
		committing.Go(func() {
			for range 50 {
				if err := s.Commit(createRevision("r")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	committing.Wait()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		first, err := s.disk.FirstIndex()
		if err == nil && s.Index()-first < 2000 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the log runs from %d to %d: %v", first, s.Index(), err)
		}
	}
}
