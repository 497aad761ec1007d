package savedplan

import (
	"fmt"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/minion/state"
)

// maxListed bounds the differences that are spelt out.
const maxListed = 50

// Plan is the states that a node's dry run has reported as changed or unknown.
type Plan struct{ States []report.State }

// identity is how a state is found again, as it reads after a trip to the master.
type identity struct{ id, function, name string }

func identify(s report.State) identity {
	return identity{wire.Text(s.ID), wire.Text(s.Function), wire.Text(s.Name)}
}

func (i identity) String() string {
	if i.name == i.id {
		return fmt.Sprintf("%s (%s)", i.id, i.function)
	}
	return fmt.Sprintf("%s (%s %s)", i.id, i.function, i.name)
}

// pair calls visit with each of the states and its counterpart in the plan, if any. It returns the planned ones that are left.
func (p Plan) pair(catalog state.Catalog, states []report.State, visit func(now report.State, planned *report.State)) (left []report.State) {
	waiting := map[identity][]int{} // masked names can be equal
	for i, s := range p.States {
		waiting[identify(s)] = append(waiting[identify(s)], i)
	}
	paired := make([]bool, len(p.States))
	for _, now := range states {
		// A health check changes nothing, and is for the apply itself to judge.
		if now.Status == report.OK || now.Status == report.Skipped || catalog.Traits(now.Function).Subject == state.Probe {
			continue
		}
		var planned *report.State
		if queue := waiting[identify(now)]; len(queue) > 0 {
			planned, paired[queue[0]], waiting[identify(now)] = &p.States[queue[0]], true, queue[1:]
		}
		visit(now, planned)
	}
	for i, s := range p.States {
		if !paired[i] {
			left = append(left, s)
		}
	}
	return left
}

// Differences says how a fresh dry run departs from the plan. A state that was unknown may go either way.
func (p Plan) Differences(catalog state.Catalog, states []report.State) diag.List {
	var found diag.List
	left := p.pair(catalog, states, func(now report.State, planned *report.State) {
		var what string
		switch {
		case now.Status == report.Blocked && planned == nil:
			return // what blocks it is listed, or is a health check
		case !now.Changing():
			what = "would now fail"
		case planned == nil && now.Status == report.Unknown:
			what = "may now change, and the plan does not list it"
		case planned == nil:
			what = "would now change, and the plan does not list it"
		default:
			what = describeDifference(catalog, *planned, now)
			if what == "" {
				return
			}
		}
		heading := fmt.Sprintf("%s %s\n", identify(now), what)
		problem := diag.Problem{Message: strings.TrimSpace(heading + now.Comment + "\n" + diffOf(now))}
		if now.PrivateChanges || now.PrivateComment {
			problem.PrivateFrom = 1 + strings.Count(heading, "\n")
		}
		found = append(found, problem)
	})
	for _, planned := range left {
		if isCertain(catalog, planned) {
			found = append(found, diag.At(diag.Pos{}, "%s is in the plan, and would no longer change", identify(planned)))
		}
	}
	return firstFew(found)
}

// isCertain reports whether a change is sure to be needed. That of a Kubernetes object or an etcd member never is:
// they are shared, so an earlier node of the same job may have made it.
func isCertain(catalog state.Catalog, s report.State) bool {
	traits := catalog.Traits(s.Function)
	return s.Status == report.Changed && traits.Subject != state.Manifest && !traits.Shared
}

func diffOf(s report.State) string {
	diff, _ := s.Changes["diff"].(string)
	return diff
}

func describeDifference(catalog state.Catalog, planned, now report.State) string {
	switch {
	case differs(planned, now, replaced):
		return "would replace something else than was planned: its file has been changed since"
	case differs(planned, now, content):
		return "would write or run other content than was planned"
	case differs(planned, now, arguments):
		return "has other arguments than were planned"
	case differs(planned, now, steps):
		return "would change other paths, modes or owners than were planned"
	case differs(planned, now, action) && isCertain(catalog, planned) && isCertain(catalog, now):
		return "would do something else than was planned"
	}
	return ""
}

// differs compares one aspect, if both runs could know it.
func differs(planned, now report.State, a aspect) bool {
	ours, theirs := strings.Split(planned.Fingerprint, "."), strings.Split(now.Fingerprint, ".")
	if len(ours) != int(aspects) || len(theirs) != int(aspects) {
		return false
	}
	return ours[a] != "" && theirs[a] != "" && ours[a] != theirs[a]
}

// Surprises says what an apply has done that the plan did not list, as after a command that edits a managed file.
func (p Plan) Surprises(catalog state.Catalog, states []report.State) diag.List {
	var found diag.List
	p.pair(catalog, states, func(now report.State, planned *report.State) {
		switch {
		case planned == nil && (now.Status == report.Changed || len(now.Changes) > 0):
			found = append(found, diag.At(diag.Pos{}, "%s made a change that the plan does not list", identify(now)))
		case planned != nil && planned.Status == report.Changed && differs(*planned, now, content):
			found = append(found, diag.At(diag.Pos{}, "%s used other content than the plan shows", identify(now)))
		}
	})
	return firstFew(found)
}

func firstFew(list diag.List) diag.List {
	if len(list) > maxListed {
		return append(list[:maxListed], diag.At(diag.Pos{}, "%d more states depart from the plan", len(list)-maxListed))
	}
	return list
}
