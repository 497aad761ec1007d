package mount

import (
	"context"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

type swapsFunc struct{}

func (*swapsFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	return readSwaps(env.Host.View())
}

func readSwaps(view host.View) (*value.Dict, error) {
	text, err := view.ReadFile("/proc/swaps")
	swaps := value.NewDict()
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 5 && fields[0] != "Filename" {
			swaps.Set(unescape(fields[0]), value.NewDict("type", fields[1], "size", fields[2], "used", fields[3], "priority", fields[4]))
		}
	}
	return swaps, err
}

type swapOffFunc struct {
	Name string `arg:"name,required"`

	answer value.Value
}

func (f *swapOffFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	node, err := deviceNode(ctx, env, f.Name)
	if err != nil {
		return state.Plan{}, err
	}
	swaps, err := readSwaps(env.Host.View)
	if err != nil || !swaps.Has(node) {
		return state.Plan{}, err
	}
	f.answer = true
	env.Host.Act(tool.Action(process.Command{Argv: []string{"swapoff", "--", node}}))
	return state.Plan{}, tool.Require("swapoff")
}

func (f *swapOffFunc) Result(context.Context, *host.Live) (value.Value, error) { return f.answer, nil }
