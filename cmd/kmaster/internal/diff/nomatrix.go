package diff

import (
	"context"
	"slices"

	"kmaster/cmd/kmaster/internal/treediff"
)

// compareMadeUp compares the one profile of a tree without a matrix, and a node for each target that it does not match.
func (r *review) compareMadeUp(ctx context.Context, subjects []treediff.Subject) error {
	plain := &standIn{Subject: subjects[0], view: r.viewOf(ctx, subjects[0])}
	singles, err := r.standInsFor(ctx, slices.DeleteFunc(r.survey(ctx, plain.view), plain.view.takesEither), []view{plain.view})
	if err != nil {
		return err
	}
	between, err := r.standInsBetween(ctx, append(viewsOf(singles), plain.view))
	if err != nil {
		return err
	}
	all := slices.Concat([]*standIn{plain}, singles, between)
	r.comparison.Fleet = subjectsOf(all)
	if err := r.compareStandIns(ctx, all); err != nil {
		return err
	}
	if r.edited {
		crossed, err := r.crossings(ctx, plain.view, all[1:])
		if err == nil {
			crossed, err = r.addNamed(ctx, crossed)
		}
		if err == nil {
			err = r.compareStandIns(ctx, crossed)
		}
		if err != nil {
			return err
		}
		all = append(all, telling(all, crossed)...)
	}
	outcomes := r.excuse(all)
	r.Report = treediff.Merge(subjectsOf(all), outcomes)
	if len(all) == 1 {
		r.note("There is no matrix, so this is for one node with no role or provider; --matrix or --inventory gives others.")
	} else {
		r.note("There is no matrix, so the profiles are made up from the targets of the top files; --inventory compares real nodes.")
	}
	if complete(outcomes) {
		r.nameUnread()
		r.nameUntakenEntries(ctx, subjectsOf(all))
		r.nameHiddenEntries(viewsOf(all))
		r.nameUnmatched(viewsOf(all))
	}
	return nil
}

// addNamed adds a node for each ID that a target spells out.
func (r *review) addNamed(ctx context.Context, all []*standIn) ([]*standIn, error) {
	for _, s := range r.selectors.all {
		for _, id := range s.Names() {
			base := r.blank
			base.ID = id
			nodes := r.examples(base, []*selector{s}, nil, 1)
			if len(nodes) == 0 || nodes[0].ID != id {
				continue
			}
			named, err := r.makeUp(ctx, nodes[0], s)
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

// telling returns the further nodes that show something which the others do not.
func telling(known, further []*standIn) []*standIn {
	shown, faults, broken := findings{}, map[string]bool{}, map[*selector]bool{}
	add := func(s *standIn) {
		shown.add(s.outcome)
		for _, p := range s.outcome.Errors {
			faults[p.Error()] = true
		}
		for _, t := range s.targets {
			broken[t] = broken[t] && !s.sound()
		}
	}
	for _, s := range known {
		add(s)
		for _, t := range s.targets {
			broken[t] = !s.sound() && !served(known, t)
		}
	}
	var kept []*standIn
	for _, s := range further {
		mends := s.sound() && slices.ContainsFunc(s.targets, func(t *selector) bool { return broken[t] })
		breaks := !s.failsAnyway() && slices.ContainsFunc(s.outcome.Errors, func(p treediff.Problem) bool { return p.Side == treediff.Head && !faults[p.Error()] })
		if mends || breaks || shown.lacks(s.outcome) {
			add(s)
			kept = append(kept, s)
		}
	}
	return kept
}

// served reports whether the target has a node without a fault.
func served(all []*standIn, t *selector) bool {
	return slices.ContainsFunc(all, func(s *standIn) bool { return s.sound() && s.view.takesEither(t) })
}

func (s *standIn) sound() bool { return len(s.outcome.Errors) == 0 && !s.outcome.Incomplete }

// failsAnyway reports whether the node does not compile on either side, and for the same reasons.
func (s *standIn) failsAnyway() bool {
	atBase := map[string]bool{}
	for _, p := range s.outcome.Errors {
		atBase[p.Message] = atBase[p.Message] || p.Side == treediff.Base
	}
	return !s.outcome.Compared && slices.ContainsFunc(s.outcome.Errors, func(p treediff.Problem) bool { return p.Side == treediff.Head }) &&
		!slices.ContainsFunc(s.outcome.Errors, func(p treediff.Problem) bool { return !atBase[p.Message] })
}

// excuse returns the outcomes, with warnings in place of the errors that the change is not to blame for: a made-up node
// may lack a grain, a pillar or an answer that every real node of its target has.
func (r *review) excuse(all []*standIn) []*treediff.Outcome {
	anyCompared := slices.ContainsFunc(all, func(s *standIn) bool { return s.outcome.Compared })
	outcomes := make([]*treediff.Outcome, len(all))
	for i, s := range all {
		outcomes[i] = s.outcome
		replaced := !s.sound() && len(s.targets) == 1 && served(all, s.targets[0])
		if s.outcome.Incomplete && len(s.targets) > 0 && !replaced && len(s.outcome.Changes) == 0 && pillarChange(s.view) != "" {
			r.leaveOutEntry(s.targets[0], "A state fails on both sides for the node that was made up for this target, and its pillar has changed."+r.remedy())
		}
		if !anyCompared || len(s.outcome.Errors) == 0 || !s.failsAnyway() && (!replaced || s.targets[0].listed[0]) {
			continue
		}
		excused := *s.outcome
		excused.Errors, excused.Warnings = nil, slices.Clone(excused.Warnings)
		for _, p := range s.outcome.Errors {
			if p.Side == treediff.Head {
				p.Message = "a made-up node fails: " + p.Message
				excused.Warnings = append(excused.Warnings, p)
			}
		}
		outcomes[i] = &excused
		if !replaced && len(s.targets) > 0 && r.edited {
			r.leaveOutEntry(s.targets[0], "The node that was made up for this target does not compile on either side, and the change may reach it. "+
				"To compare it, give real nodes with --inventory, or what the warning asks for with --set or --calls.")
		}
	}
	return outcomes
}

// nameUnmatched names the targets that are left without a node.
func (r *review) nameUnmatched(views []view) {
	for _, s := range r.unmatched {
		if r.edited && slices.Equal(s.names[0], s.names[1]) && !slices.ContainsFunc(views, func(v view) bool { return v.takesEither(s) }) {
			r.leaveOutEntry(s, "No node could be made up for this target, and the change may reach its nodes."+r.remedy())
		}
	}
}
