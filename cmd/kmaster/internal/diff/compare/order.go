package compare

import (
	"fmt"
)

// chain is a run of states that keep their order, known by its last one.
type chain struct {
	weight int
	last   *pair
	before *chain
}

// markMoves finds the fewest states whose moves explain the new run order. Where there is a choice, as when two
// states swap, it picks those that were edited or went to another file.
func markMoves(pairs []*pair, baseCount int) {
	heaviest := make([]*chain, baseCount+1) // a Fenwick tree over the positions at BASE
	upTo := func(position int) *chain {
		best := &chain{}
		for i := position; i > 0; i -= i & -i {
			if heaviest[i] != nil && heaviest[i].weight > best.weight {
				best = heaviest[i]
			}
		}
		return best
	}
	for _, p := range pairs {
		if p.kind() != Modified {
			continue
		}
		before := upTo(p.base.position)
		longer := &chain{before.weight + baseCount + 1, p, before}
		if len(p.changedArgs) == 0 && p.base.Chunk.SLS == p.head.Chunk.SLS {
			longer.weight++
		}
		for i := p.base.position + 1; i <= baseCount; i += i & -i {
			if heaviest[i] == nil || longer.weight > heaviest[i].weight {
				heaviest[i] = longer
			}
		}
	}
	stays := map[*sideState]bool{}
	for c := upTo(baseCount); c.last != nil; c = c.before {
		stays[c.last.base], stays[c.last.head] = true, true
	}
	describeMoves(pairs, stays)
}

// describeMoves places each moved state by a neighbour that stayed.
func describeMoves(pairs []*pair, stays map[*sideState]bool) {
	places := map[*sideState]string{}
	for _, p := range pairs {
		if p.kind() != Modified || stays[p.head] {
			continue
		}
		if len(places) == 0 {
			describePlaces(p.base.side, stays, places)
			describePlaces(p.head.side, stays, places)
		}
		p.move = fmt.Sprintf("@@ run order @@\n-%s\n+%s\n", places[p.base], places[p.head])
	}
}

func describePlaces(side *sidePreview, stays map[*sideState]bool, places map[*sideState]string) {
	var leading []*sideState
	var where string
	for _, s := range side.states {
		switch {
		case stays[s]:
			for _, first := range leading {
				places[first] = "before " + s.title()
			}
			leading, where = nil, "after "+s.title()
		case where == "":
			leading = append(leading, s)
		}
		places[s] = where
	}
}
