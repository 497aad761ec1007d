package module

import (
	"context"
	"fmt"
	"testing"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// installer is a function that changes the host and has more to tell than its success.
type installer struct{ state.Function }

func (installer) Result(context.Context, *host.Live) (value.Value, error) {
	return value.NewDict("cron", "3.0", "retcode", 1), nil
}

func TestTheResultOfAChangeIsReportedAndCanFailTheState(t *testing.T) {
	var s sequence
	outcome, err := s.resultAction(call{key: "ret", definition: &funcs.Definition{}, changer: installer{}}).Run(t.Context(), nil)
	if got := fmt.Sprint(outcome.Changes); got != "map[ret:map[cron:3.0 retcode:1]]" || err != nil || len(s.failures) != 1 {
		t.Errorf("got %s and the failures %v, %v", got, s.failures, err)
	}
}
