package retention

import (
	"testing"
	"time"

	"github.com/spf13/pflag"
)

func TestTheGraceSetsThePaceOfPruning(t *testing.T) {
	var s Settings
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	s.AddFlags(flags)
	for _, bad := range []string{"0", "-1m", "999ms", "10", "soon"} {
		if flags.Set("keep-grace", bad) == nil || s.Grace() != 10*time.Minute {
			t.Errorf("%q was accepted, or the grace is %s", bad, s.Grace())
		}
	}
	if err := flags.Set("keep-grace", "1h"); err != nil || s.command().Grace.AsDuration() != time.Hour || s.interval() != 6*time.Minute {
		t.Errorf("got %+v, %v", s, err)
	}
}
