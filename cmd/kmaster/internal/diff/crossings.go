package diff

import (
	"context"
	"fmt"
	"slices"

	"kmaster/internal/salt/value"
)

const (
	// fewExamples is how many nodes are considered for one target.
	fewExamples = 4
	// Crossings are bounded by a multiple of the targets, so that the time does not grow with their square.
	leastCrossings, crossingsPerTarget = 200, 2
	triesPerCrossing                   = 20
)

// crossings makes up nodes that have a target of the states and one of the pillar at once. A change needs them if it is
// to a pillar that only such nodes use, or to states that do not compile or take a branch without that pillar.
func (r *review) crossings(ctx context.Context, plain view, singles []*standIn) ([]*standIn, error) {
	var ofStates, ofPillar []*selector
	for _, s := range r.selectors.all {
		switch {
		case plain.takesEither(s):
		case s.ofPillar:
			ofPillar = append(ofPillar, s)
		default:
			ofStates = append(ofStates, s)
		}
	}
	room := max(leastCrossings, crossingsPerTarget*len(r.selectors.all))
	c := crosser{review: r, room: room, tries: triesPerCrossing * room}
	common := pillarChange(plain)
	for _, s := range singles {
		var partners []*selector
		if pillarChange(s.view) != common {
			partners = append(partners, ofStates...)
		}
		if !s.sound() {
			partners = append(partners, ofPillar...)
		}
		if done, err := c.cross(ctx, s, partners); err != nil {
			return nil, err
		} else if !done && pillarChange(s.view) != common {
			r.leaveOutEntry(s.targets[0], "Its pillar has changed, and there are too many targets of the states to compare it with each."+r.remedy())
		}
	}
	// What these do not reach either is named in the report.
	if len(r.unread())+len(r.untaken()) > 0 {
		for _, s := range singles {
			if err := c.vary(ctx, s); err != nil {
				return nil, err
			}
		}
		for _, s := range singles {
			if s.targets[0].ofPillar {
				continue
			}
			if _, err := c.cross(ctx, s, ofPillar); err != nil {
				return nil, err
			}
		}
	}
	return c.made, ctx.Err()
}

type crosser struct {
	*review
	made        []*standIn
	room, tries int
}

// cross adds a node for each partner that can select one together with the stand-in's target. It reports whether it had room for all.
func (c *crosser) cross(ctx context.Context, s *standIn, partners []*selector) (bool, error) {
	own := s.targets[0]
	for _, partner := range partners {
		if s.view.takesEither(partner) || own.ExcludesByID(partner.Expr) {
			continue
		}
		c.tries--
		if c.tries < 0 || len(c.made) >= c.room {
			return false, nil
		}
		targets := []*selector{own, partner}
		if own.ofPillar && !partner.ofPillar {
			slices.Reverse(targets)
		}
		for _, node := range c.examples(c.blank, targets, nil, 1) {
			crossed, err := c.makeUp(ctx, node, targets...)
			if err != nil {
				return false, err
			}
			if crossed != nil {
				c.made = append(c.made, crossed)
			}
		}
	}
	return true, nil
}

// vary adds other nodes of the stand-in's target, such as the further members of a list.
func (c *crosser) vary(ctx context.Context, s *standIn) error {
	for _, node := range c.examples(c.blank, s.targets, nil, min(2*fewExamples, max(c.room/2-len(c.made), 1))) {
		other, err := c.makeUp(ctx, node, s.targets...)
		if err != nil {
			return err
		}
		if other != nil {
			c.made = append(c.made, other)
		}
	}
	return nil
}

// pillarChange is equal for subjects whose pillars change in the same way.
func pillarChange(v view) string {
	return string(appendChange(nil, v[0].Pillar.Copy(), v[1].Pillar.Copy()))
}

func appendChange(change []byte, before, after value.Value) []byte {
	old, wasDict := before.(*value.Dict)
	fresh, isDict := after.(*value.Dict)
	if !wasDict || !isDict {
		if was, is := fmt.Sprint(value.Repr(before), value.SecretTexts(before)), fmt.Sprint(value.Repr(after), value.SecretTexts(after)); was != is {
			return fmt.Appendf(change, "%q>%q", was, is)
		}
		return change
	}
	keys := old.Copy()
	keys.Update(fresh)
	for key := range keys.All() {
		if below := appendChange(nil, old.Get(key), fresh.Get(key)); len(below) > 0 {
			change = fmt.Appendf(change, "%s{%s}", value.Repr(key), below)
		}
	}
	return change
}
