package retention

import (
	"testing"
	"time"
)

func TestTheGraceSetsThePaceOfPruning(t *testing.T) {
	var s Settings
	s.SetGrace(time.Hour)
	if s.command().Grace.AsDuration() != time.Hour || s.interval() != 6*time.Minute {
		t.Errorf("got %+v", s)
	}
}
