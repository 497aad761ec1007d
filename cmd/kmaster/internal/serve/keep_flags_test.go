package serve

import (
	"testing"
	"time"

	"kmaster/server/retention"

	"github.com/spf13/pflag"
)

func TestTheGraceIsADurationOfASecondOrMore(t *testing.T) {
	var s retention.Settings
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	addKeepFlags(flags, &s)
	for _, bad := range []string{"0", "-1m", "999ms", "10", "soon"} {
		if flags.Set("keep-grace", bad) == nil || s.Grace() != 10*time.Minute {
			t.Errorf("%q was accepted, or the grace is %s", bad, s.Grace())
		}
	}
	if err := flags.Set("keep-grace", "1h"); err != nil || s.Grace() != time.Hour {
		t.Errorf("got %+v, %v", s, err)
	}
}
