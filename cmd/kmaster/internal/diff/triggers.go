package diff

import (
	"cmp"
	"slices"
	"strings"

	"kmaster/internal/salt/top"
)

// noteTriggers says what the masters would start by themselves, since no state shows that.
func (r *result) noteTriggers(before, after []top.Trigger) {
	was, is := describeTriggers(before), describeTriggers(after)
	for _, t := range after {
		switch old, known := was[t.Name]; {
		case !known:
			r.note("The trigger %s is new: %s.", t.Name, is[t.Name])
		case old != is[t.Name]:
			r.note("The trigger %s has changed from %s to %s.", t.Name, old, is[t.Name])
		}
	}
	for _, t := range before {
		if _, stays := is[t.Name]; !stays {
			r.note("The trigger %s is removed: %s.", t.Name, was[t.Name])
		}
	}
}

func describeTriggers(triggers []top.Trigger) map[string]string {
	described := map[string]string{}
	for _, t := range triggers {
		when := "on " + t.Event
		if t.Cron != "" {
			when = "at " + t.Cron + " " + cmp.Or(t.Timezone, "UTC")
		} else if t.Target != "" {
			when += " from " + t.Target
		}
		var groups []string
		for name, words := range t.Groups {
			groups = append(groups, " ("+name+" is "+strings.Join(words, " ")+")")
		}
		slices.Sort(groups)
		described[t.Name] = t.Run + " " + when + strings.Join(groups, "")
	}
	return described
}

// triggers returns none for settings that have a fault, which the comparison reports.
func (v *version) triggers() []top.Trigger {
	if v.Tree == nil {
		return nil
	}
	settings, _ := top.ReadSettings(v.Tree, nil)
	return settings.Triggers
}
