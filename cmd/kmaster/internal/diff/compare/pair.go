package compare

import (
	"cmp"
	"slices"

	"kmaster/minion/engine"
	"kmaster/minion/state"
)

// pair is one state in both versions. It is added if base is nil, and removed if head is.
type pair struct {
	base, head         *sideState
	baseArgs, headArgs map[string]argument
	changedArgs        []string
	rendered           bool     // its files are compared in place of its sources and contents
	private            bool     // a published report must not show its text
	move               string   // how its place in the run order changed
	paths              []string // the changed paths that are reported under it
}

// match pairs the states of two versions: HEAD's in their order, and then the removed ones.
func match(base, head *sidePreview) []*pair {
	type identity struct{ module, id, name string }
	link := func(identify func(*sideState) identity, onlyIfUnique bool) {
		var groups [2]map[identity][]*sideState
		for i, side := range []*sidePreview{base, head} {
			groups[i] = map[identity][]*sideState{}
			for _, s := range side.states {
				if s.partner == nil {
					groups[i][identify(s)] = append(groups[i][identify(s)], s)
				}
			}
		}
		for key, before := range groups[0] {
			after := groups[1][key]
			for i := 0; i < min(len(before), len(after)) && (!onlyIfUnique || len(before)+len(after) == 2); i++ {
				before[i].partner, after[i].partner = after[i], before[i]
			}
		}
	}
	link(func(s *sideState) identity { return identity{s.Chunk.Module, s.Chunk.ID, s.Chunk.Name} }, false)
	// An ID that is still unpaired on both sides has had its name changed, unless it is one of several `names`.
	link(func(s *sideState) identity { return identity{s.Chunk.Module, s.Chunk.ID, ""} }, true)
	var pairs []*pair
	for _, s := range head.states {
		pairs = append(pairs, &pair{base: s.partner, head: s})
	}
	for _, s := range base.states {
		if s.partner == nil {
			pairs = append(pairs, &pair{base: s})
		}
	}
	return pairs
}

func (p *pair) compareArguments() (err error) {
	p.rendered = (p.base == nil || p.base.rendered()) && (p.head == nil || p.head.rendered())
	var shownElsewhere state.Role
	if p.rendered {
		shownElsewhere = contentRoles
	} else if p.base.rendersAllTemplates() && p.head.rendersAllTemplates() {
		shownElsewhere = state.TemplateRoles
	}
	backward := engine.BackwardRequisites() // a change of one shows on the state at its other end
	leftOut := func(name string, role state.Role) bool {
		return role.Is(shownElsewhere) || p.kind() == Modified && slices.Contains(backward, name)
	}
	if p.baseArgs, err = p.base.arguments(leftOut, !p.rendered); err != nil {
		return err
	}
	if p.headArgs, err = p.head.arguments(leftOut, !p.rendered); err != nil {
		return err
	}
	p.compareRequisites()
	p.changedArgs = changedArguments(p.baseArgs, p.headArgs)
	return nil
}

func (p *pair) kind() Kind {
	switch {
	case p.base == nil:
		return Added
	case p.head == nil:
		return Removed
	}
	return Modified
}

// current is the state as it last was.
func (p *pair) current() *sideState { return cmp.Or(p.head, p.base) }

// roleOf returns the roles that an argument has on either side.
func (p *pair) roleOf(name string) state.Role {
	return p.current().RoleOf(name) | cmp.Or(p.base, p.head).RoleOf(name)
}

func (p *pair) changed() bool { return len(p.changedArgs) > 0 || len(p.paths) > 0 || p.move != "" }

func (p *pair) hideReason() string {
	reason := cmp.Or(p.head.hideReason(), p.base.hideReason())
	if reason == "" && p.private {
		return private
	}
	return reason
}

// mayAct reports whether its arguments alone could make it change a node, which a preview cannot always show.
func (p *pair) mayAct() bool {
	return p.head != nil && slices.ContainsFunc(p.changedArgs, func(name string) bool {
		if p.rendered {
			return p.head.RoleOf(name).Is(state.OwnerRoles) && p.headArgs[name].value != nil
		}
		return !engine.IsRequisite(name)
	})
}
