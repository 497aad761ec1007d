package diff

import (
	"context"
	"slices"

	"kmaster/cmd/kmaster/internal/diff/compare"
)

// compareMadeUp compares the one profile of a tree without a matrix, and a node for each target that it does not match.
func (r *review) compareMadeUp(ctx context.Context, subjects []compare.Subject) error {
	plain := &madeUpNode{Subject: subjects[0], facts: r.factsOf(ctx, subjects[0])}
	singles, err := r.nodesForTargets(ctx, slices.DeleteFunc(r.collectTargets(ctx, plain.facts), plain.facts.selectedOnEitherSide), []subjectFacts{plain.facts})
	if err != nil {
		return err
	}
	between, err := r.nodesForTargetChanges(ctx, append(factsOfNodes(singles), plain.facts))
	if err != nil {
		return err
	}
	all := slices.Concat([]*madeUpNode{plain}, singles, between)
	r.comparison.Fleet = subjectsOf(all)
	if err := r.compareNodes(ctx, all); err != nil {
		return err
	}
	if r.edited {
		combined, err := r.combinations(ctx, plain.facts, all[1:])
		if err == nil {
			combined, err = r.addNamed(ctx, combined)
		}
		if err == nil {
			err = r.compareNodes(ctx, combined)
		}
		if err != nil {
			return err
		}
		all = append(all, withNewResults(all, combined)...)
	}
	outcomes := r.errorsToWarnings(all)
	r.Report = compare.Merge(subjectsOf(all), outcomes)
	if len(all) == 1 {
		r.note("There is no matrix, so this is for one node with no role or provider; --matrix or --inventory gives others.")
	} else {
		r.note("There is no matrix, so the profiles are made up from the targets of the top files; --inventory compares real nodes.")
	}
	if allCompiled(outcomes) {
		r.reportUnused()
		r.reportUnmatchedEntries(ctx, subjectsOf(all))
		r.reportSkippedTopBranches(factsOfNodes(all))
		r.reportTargetsWithoutNode(factsOfNodes(all))
	}
	return nil
}

// addNamed adds a node for each ID that a target spells out.
func (r *review) addNamed(ctx context.Context, all []*madeUpNode) ([]*madeUpNode, error) {
	for _, t := range r.targets.all {
		for _, id := range t.Names() {
			base := r.firstProfile
			base.ID = id
			nodes := r.examples(base, []*topTarget{t}, nil, 1)
			if len(nodes) == 0 || nodes[0].ID != id {
				continue
			}
			named, err := r.makeUp(ctx, nodes[0], t)
			if err != nil {
				return nil, err
			}
			if named != nil {
				all = append(all, named)
			}
		}
	}
	return all, nil
}

// withNewResults returns the further nodes that show something which the others do not.
func withNewResults(known, further []*madeUpNode) []*madeUpNode {
	shown, errors, broken := changeSet{}, map[string]bool{}, map[*topTarget]bool{}
	add := func(n *madeUpNode) {
		shown.add(n.outcome)
		for _, p := range n.outcome.Errors {
			errors[p.Error()] = true
		}
		for _, t := range n.targets {
			broken[t] = broken[t] && !n.works()
		}
	}
	for _, n := range known {
		add(n)
		for _, t := range n.targets {
			broken[t] = !n.works() && !hasWorkingNode(known, t)
		}
	}
	var kept []*madeUpNode
	for _, n := range further {
		fixes := n.works() && slices.ContainsFunc(n.targets, func(t *topTarget) bool { return broken[t] })
		breaks := !n.failsOnBothSides() && slices.ContainsFunc(n.outcome.Errors, func(p compare.Problem) bool { return p.Side == compare.Head && !errors[p.Error()] })
		if fixes || breaks || shown.missesAnyOf(n.outcome) {
			add(n)
			kept = append(kept, n)
		}
	}
	return kept
}

// hasWorkingNode reports whether the target has a node without an error.
func hasWorkingNode(all []*madeUpNode, t *topTarget) bool {
	return slices.ContainsFunc(all, func(n *madeUpNode) bool { return n.works() && n.facts.selectedOnEitherSide(t) })
}

func (n *madeUpNode) works() bool { return len(n.outcome.Errors) == 0 && !n.outcome.Incomplete }

// failsOnBothSides reports whether the node does not compile on either side, and for the same reasons.
func (n *madeUpNode) failsOnBothSides() bool {
	atBase := map[string]bool{}
	for _, p := range n.outcome.Errors {
		atBase[p.Message] = atBase[p.Message] || p.Side == compare.Base
	}
	return !n.outcome.Compared && slices.ContainsFunc(n.outcome.Errors, func(p compare.Problem) bool { return p.Side == compare.Head }) &&
		!slices.ContainsFunc(n.outcome.Errors, func(p compare.Problem) bool { return !atBase[p.Message] })
}

// errorsToWarnings returns the outcomes, with warnings in place of the errors that the change did not cause: a made-up node
// may lack a grain, a pillar or an answer that every real node of its target has.
func (r *review) errorsToWarnings(all []*madeUpNode) []*compare.Outcome {
	anyCompared := slices.ContainsFunc(all, func(n *madeUpNode) bool { return n.outcome.Compared })
	outcomes := make([]*compare.Outcome, len(all))
	for i, n := range all {
		outcomes[i] = n.outcome
		replaced := !n.works() && len(n.targets) == 1 && hasWorkingNode(all, n.targets[0])
		if n.outcome.Incomplete && len(n.targets) > 0 && !replaced && len(n.outcome.Changes) == 0 && pillarChange(n.facts) != "" {
			r.addEntryNotCompared(n.targets[0], "A state fails on both sides for the node that was made up for this target, and its pillar has changed."+r.howToCompare())
		}
		if !anyCompared || len(n.outcome.Errors) == 0 || !n.failsOnBothSides() && (!replaced || n.targets[0].listed[0]) {
			continue
		}
		lenient := *n.outcome
		lenient.Errors, lenient.Warnings = nil, slices.Clone(lenient.Warnings)
		for _, p := range n.outcome.Errors {
			if p.Side == compare.Head {
				p.Message = "a made-up node fails: " + p.Message
				lenient.Warnings = append(lenient.Warnings, p)
			}
		}
		outcomes[i] = &lenient
		if !replaced && len(n.targets) > 0 && r.edited {
			r.addEntryNotCompared(n.targets[0], "The node that was made up for this target does not compile on either side, and the change may reach it. "+
				"To compare it, give real nodes with --inventory, or what the warning asks for with --set or --calls.")
		}
	}
	return outcomes
}

// reportTargetsWithoutNode names the targets that are left without a node.
func (r *review) reportTargetsWithoutNode(facts []subjectFacts) {
	for _, t := range r.unmatched {
		if r.edited && slices.Equal(t.names[0], t.names[1]) && !slices.ContainsFunc(facts, func(f subjectFacts) bool { return f.selectedOnEitherSide(t) }) {
			r.addEntryNotCompared(t, "No node could be made up for this target, and the change may reach its nodes."+r.howToCompare())
		}
	}
}
