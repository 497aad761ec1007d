package diff

import (
	"context"
	"fmt"
	"slices"

	"kmaster/internal/salt/value"
)

const (
	// examplesPerTarget is how many nodes are considered for one target.
	examplesPerTarget = 4
	// Combinations are bounded by a multiple of the targets, so that the time does not grow with their square.
	minCombinations, combinationsPerTarget = 200, 2
	triesPerCombination                    = 20
)

// combinations makes up nodes that have a target of the states and one of the pillar at once. A change needs them if it is
// to a pillar that only such nodes use, or to states that do not compile or take a branch without that pillar.
func (r *review) combinations(ctx context.Context, plain subjectFacts, singles []*madeUpNode) ([]*madeUpNode, error) {
	var ofStates, ofPillar []*topTarget
	for _, t := range r.targets.all {
		switch {
		case plain.selectedOnEitherSide(t):
		case t.ofPillar:
			ofPillar = append(ofPillar, t)
		default:
			ofStates = append(ofStates, t)
		}
	}
	maxNodes := max(minCombinations, combinationsPerTarget*len(r.targets.all))
	c := combiner{review: r, maxNodes: maxNodes, tries: triesPerCombination * maxNodes}
	common := pillarChange(plain)
	for _, n := range singles {
		var partners []*topTarget
		if pillarChange(n.facts) != common {
			partners = append(partners, ofStates...)
		}
		if !n.works() {
			partners = append(partners, ofPillar...)
		}
		if done, err := c.combine(ctx, n, partners); err != nil {
			return nil, err
		} else if !done && pillarChange(n.facts) != common {
			r.addEntryNotCompared(n.targets[0], "Its pillar has changed, and there are too many targets of the states to compare it with each."+r.howToCompare())
		}
	}
	// What these do not reach either is named in the report.
	if len(r.unusedFiles())+len(r.skippedBranches()) > 0 {
		for _, n := range singles {
			if err := c.addVariants(ctx, n); err != nil {
				return nil, err
			}
		}
		for _, n := range singles {
			if n.targets[0].ofPillar {
				continue
			}
			if _, err := c.combine(ctx, n, ofPillar); err != nil {
				return nil, err
			}
		}
	}
	return c.made, ctx.Err()
}

// combiner makes up further nodes, within its limits.
type combiner struct {
	*review
	made            []*madeUpNode
	maxNodes, tries int
}

// combine adds, for each partner, a node that both it and n's target select.
// It reports whether all were within the limits.
func (c *combiner) combine(ctx context.Context, n *madeUpNode, partners []*topTarget) (bool, error) {
	own := n.targets[0]
	for _, partner := range partners {
		if n.facts.selectedOnEitherSide(partner) || own.ExcludesByID(partner.Expr) {
			continue
		}
		c.tries--
		if c.tries < 0 || len(c.made) >= c.maxNodes {
			return false, nil
		}
		targets := []*topTarget{own, partner}
		if own.ofPillar && !partner.ofPillar {
			slices.Reverse(targets)
		}
		for _, node := range c.examples(c.firstProfile, targets, nil, 1) {
			combined, err := c.makeUp(ctx, node, targets...)
			if err != nil {
				return false, err
			}
			if combined != nil {
				c.made = append(c.made, combined)
			}
		}
	}
	return true, nil
}

// addVariants adds other nodes that the same target selects, such as the further members of a list.
func (c *combiner) addVariants(ctx context.Context, n *madeUpNode) error {
	for _, node := range c.examples(c.firstProfile, n.targets, nil, min(2*examplesPerTarget, max(c.maxNodes/2-len(c.made), 1))) {
		other, err := c.makeUp(ctx, node, n.targets...)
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
func pillarChange(f subjectFacts) string {
	return string(appendChange(nil, f[0].Pillar.Copy(), f[1].Pillar.Copy()))
}

func appendChange(change []byte, before, after value.Value) []byte {
	oldDict, wasDict := before.(*value.Dict)
	newDict, isDict := after.(*value.Dict)
	if !wasDict || !isDict {
		if was, is := fmt.Sprint(value.Repr(before), value.SecretTexts(before)), fmt.Sprint(value.Repr(after), value.SecretTexts(after)); was != is {
			return fmt.Appendf(change, "%q>%q", was, is)
		}
		return change
	}
	keys := oldDict.Copy()
	keys.Update(newDict)
	for key := range keys.All() {
		if below := appendChange(nil, oldDict.Get(key), newDict.Get(key)); len(below) > 0 {
			change = fmt.Appendf(change, "%s{%s}", value.Repr(key), below)
		}
	}
	return change
}
