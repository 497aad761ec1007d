package compare

import (
	"maps"
	"slices"

	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
)

var forwardRequisites = engine.ForwardRequisites()

// compareRequisites goes by the states that a requisite finds. So `sls: a` may become `sls: b` with its states and be
// no change, and may stay as it is and be one, when a state leaves a.
func (p *pair) compareRequisites() {
	if p.kind() != Modified {
		return
	}
	for _, name := range forwardRequisites {
		before, after := p.base.targets(name), p.head.targets(name)
		var lost, gained []*sideState // of those that both sides have
		kept := 0
		for s := range before {
			if after[s.partner] {
				kept++
			} else if s.partner != nil {
				lost = append(lost, s)
			}
		}
		for s := range after {
			if s.partner != nil && !before[s.partner] {
				gained = append(gained, s)
			}
		}
		switch {
		case kept == len(before) && kept == len(after):
			delete(p.baseArgs, name)
			delete(p.headArgs, name)
		case p.baseArgs[name].exact == p.headArgs[name].exact && len(lost)+len(gained) > 0:
			p.baseArgs[name], p.headArgs[name] = requisiteOn(slices.Collect(maps.Keys(before))), requisiteOn(slices.Collect(maps.Keys(after)))
		}
	}
}

func (s *sideState) targets(requisite string) map[*sideState]bool {
	found := map[*sideState]bool{}
	for _, chunk := range s.Targets(requisite) {
		if target := s.side.byChunk[chunk]; target != nil {
			found[target] = true
		}
	}
	return found
}

// requisiteOn returns a requisite that lists the states one by one.
func requisiteOn(states []*sideState) argument {
	slices.SortFunc(states, func(a, b *sideState) int { return a.position - b.position })
	list := value.NewList()
	for _, s := range states {
		list.Items = append(list.Items, value.NewDict(s.Chunk.Module, s.title()))
	}
	return argument{value: list, exact: string(appendExact(nil, list))}
}
