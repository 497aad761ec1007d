package system

import (
	"context"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type rebootFunc struct {
	At      value.Value   `arg:"at_time"`
	Timeout time.Duration `arg:"timeout"`
}

func (f *rebootFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	delay, err := f.delay()
	if err != nil {
		return state.Plan{}, err
	}
	if err := checkTimeout(f.Timeout); err != nil {
		return state.Plan{}, err
	}
	env.Note("The node reboots")
	return state.Plan{Comment: "Reboot the node"}, env.Reboot(state.Reboot{Delay: delay, Timeout: f.Timeout})
}

func (f *rebootFunc) delay() (time.Duration, error) {
	if !value.Truth(f.At) || value.Str(f.At) == "now" {
		return 0, nil
	}
	const most = uint64(wire.MaxRebootDelay / time.Minute)
	minutes, err := strconv.ParseUint(strings.TrimPrefix(value.Str(f.At), "+"), 10, 32)
	if err != nil || minutes > most {
		return 0, arguments.Invalid("at_time", "want whole minutes from 0 to %d, since the job waits for the reboot", most)
	}
	return time.Duration(minutes) * time.Minute, nil
}

// Result is what Salt's shutdown command prints.
func (*rebootFunc) Result(context.Context, *host.Live) (value.Value, error) { return "", nil }
