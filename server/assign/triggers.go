package assign

import (
	"context"
	"maps"
	"slices"

	"kmaster/internal/api/event"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/trigger"
	pb "kmaster/proto/kmaster/v1"
)

func triggerSpecs(triggers []top.Trigger) (specs []*pb.TriggerSpec) {
	for _, t := range triggers {
		spec := &pb.TriggerSpec{Name: t.Name, Cron: t.Cron, Timezone: t.Timezone, Event: t.Event, Target: t.Target, Run: t.Run}
		for _, name := range slices.Sorted(maps.Keys(t.Groups)) {
			spec.Nodegroups = append(spec.Nodegroups, &pb.Nodegroup{Name: name, Words: t.Groups[name]})
		}
		specs = append(specs, spec)
	}
	return specs
}

// CheckTriggers refuses a tree with a trigger that could not run.
func (a *Assigner) CheckTriggers(ctx context.Context, revision string) error {
	l, err := a.load(revision)
	if err != nil {
		return err
	}
	checker := trigger.Checker{Tree: l.tree, Cache: l.cache, Example: event.Example}
	if checker.Settings, err = l.settings(); err != nil {
		return err
	}
	return a.evaluate(ctx, func(ctx context.Context) error { return checker.Check(ctx).Err() })
}
