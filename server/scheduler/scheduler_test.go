package scheduler

import (
	"slices"
	"testing"
	"time"
)

func TestRoundsSpreadOutWhileChangesKeepComing(t *testing.T) {
	var p backoff
	var rounds []int64
	for second := range int64(1000) {
		if now := time.Unix(second, 0); (second < 100 || second >= 997) && !now.Before(p.next) {
			p.mark(now)
			rounds = append(rounds, second)
		}
	}
	if want := []int64{0, 1, 3, 7, 15, 31, 61, 91, 997, 998}; !slices.Equal(rounds, want) {
		t.Errorf("the rounds were at %v, want %v", rounds, want)
	}
}
