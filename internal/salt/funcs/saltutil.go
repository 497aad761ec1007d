package funcs

import (
	"context"
	"strings"

	"kmaster/internal/salt/value"
)

// saltutilFunctions are those with which a tree brings a minion of Salt up to date. Here each job does that by itself.
func saltutilFunctions() []Definition {
	const (
		brought = "Each job brings the tree's Python."
		fresh   = "Each job has a pillar of its own."
	)
	kinds := strings.Fields("grains modules states utils")
	sync := func(kind string, all []string) Definition {
		return Definition{
			Name: "saltutil.sync_" + kind, Summary: "Lists no file as copied, since each job brings the tree's Python.", Effect: Pure, IgnoresGrains: true,
			New: Defaults(synced{all}), Order: "saltenv refresh extmod_whitelist extmod_blacklist clean_pillar_cache",
			Unsupported: []string{"saltenv=base", "extmod_whitelist", "extmod_blacklist"}, NoEffect: map[string]string{"refresh": brought, "clean_pillar_cache": fresh},
		}
	}
	definitions := []Definition{
		sync("all", kinds),
		{Name: "saltutil.refresh_pillar", Summary: "Returns True, since each job has a new pillar.", Effect: Pure, IgnoresGrains: true, New: Defaults(constant{true}),
			Order: "wait timeout clean_cache", NoEffect: map[string]string{"wait": fresh, "timeout": fresh, "clean_cache": fresh}},
		{Name: "saltutil.refresh_modules", Summary: "Returns True, since each job loads the tree's Python anew.", Effect: Pure, IgnoresGrains: true,
			New: Defaults(constant{true}), Order: "* async", NoEffect: map[string]string{"async": brought}},
	}
	for _, kind := range kinds {
		definitions = append(definitions, sync(kind, nil))
	}
	return definitions
}

// synced is the answer of one kind's function or, with kinds, of sync_all.
type synced struct{ kinds []string }

func (s *synced) Evaluate(context.Context, *Env) (value.Value, error) {
	if s.kinds == nil {
		return value.NewList(), nil
	}
	copied := value.NewDict()
	for _, kind := range s.kinds {
		copied.Set(kind, value.NewList())
	}
	return copied, nil
}
