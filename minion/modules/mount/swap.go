package mount

import (
	"context"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

type swap struct {
	Name    string `arg:"name" doc:"The swap device or file: a path, UUID=... or LABEL=..."`
	Persist bool   `arg:"persist" doc:"False leaves fstab alone."`
	table
}

// swapKey is the key of the fact that predicts that a device is swapped to.
type swapKey string

func (s *swap) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	want, byDevice := entry{s.Name, "none", "swap", "defaults", "0", "0"}, []string{"device"}
	err := want.tidy("name", "name", "name")
	if err == nil && !isTag(want[device]) {
		_, err = mountPoint("name", want[device])
	}
	changes := report.Changes{}
	if err == nil && isLive(env) {
		err = turnOn(ctx, env, want[device], changes)
	}
	if err == nil && s.Persist {
		var old *entry
		// An existing line keeps its options, such as a priority.
		old, err = s.find(env, want, byDevice)
		if err == nil && (old == nil || old[fsType] != "swap") {
			err = s.put(env, want, byDevice, changes)
		}
	}
	return planned(want[device], changes, err)
}

func turnOn(ctx context.Context, env *state.Env, name string, changes report.Changes) error {
	node, err := deviceNode(ctx, env, name)
	if _, predicted := host.Fact[bool](env.Host.View, swapKey(node)); err != nil || predicted {
		return err
	}
	swaps, err := env.Host.ReadFile("/proc/swaps")
	if err != nil {
		return err
	}
	for line := range strings.Lines(swaps) {
		if fields := strings.Fields(line); len(fields) > 0 && unescape(fields[0]) == node {
			return nil
		}
	}
	if _, err := env.Host.Stat(node); host.IsMissing(err) {
		return state.Missing("%s does not exist", name)
	}
	if err := env.Host.RefuseUnsafeLinks(node); err != nil {
		return err
	}
	action := tool.Action(process.Command{Argv: []string{"swapon", "--", node}})
	action.Predict = func(facts host.Facts) { facts.Assume(swapKey(node), true) }
	env.Host.Act(action)
	changes["swap"] = true
	return tool.Require("swapon")
}
