package diff

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/cmd/kmaster/internal/treediff"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

// topRounds bounds the search in a top file whose Jinja lists new targets for each new node.
const topRounds = 3

// standIn is a node that is made up for some targets. It is the same on both sides.
type standIn struct {
	treediff.Subject
	node    target.Node // with only the pillar that its targets ask for
	targets []*selector
	view    view
	outcome *treediff.Outcome
}

// examples returns up to limit nodes, made from base, that the wanted targets select and the unwanted do not.
func (r *review) examples(base target.Node, wanted, unwanted []*selector, limit int) []target.Node {
	if slices.ContainsFunc(slices.Concat(wanted, unwanted), func(s *selector) bool { return s.label != s.String() }) {
		return nil // a node would give away the secret in the target
	}
	var nodes []target.Node
	for node := range target.Examples(base, exprsOf(wanted), exprsOf(unwanted)) {
		if nodes = append(nodes, node); len(nodes) == limit {
			break
		}
	}
	return nodes
}

// plainest returns the node that the fewest other targets select, since those could override what its own gives it.
func plainest(nodes []target.Node, others []*selector) target.Node {
	best, fewest := nodes[0], len(others)+1
	for i := 0; i < len(nodes) && len(nodes) > 1 && fewest > 1; i++ {
		count := 0
		for _, s := range others {
			if ok, err := s.Match(nodes[i]); ok && err == nil {
				count++
			}
		}
		if count < fewest {
			best, fewest = nodes[i], count
		}
	}
	return best
}

// makeUp returns a stand-in for a node, or nil if there is one like it.
func (r *review) makeUp(ctx context.Context, node target.Node, targets ...*selector) (*standIn, error) {
	own := value.NewDict()
	for key, grain := range node.Grains.All() {
		if !value.Equal(grain, r.blank.Grains.Get(key)) {
			own.Set(key, grain)
		}
	}
	likeness := fmt.Sprint(node.ID, value.Repr(own), value.Repr(node.Pillar.Copy()))
	if r.likenesses[likeness] || node.ID == r.blank.ID && own.Len()+node.Pillar.Len() == 0 {
		return nil, nil
	}
	r.likenesses[likeness] = true
	grains, err := r.grainsOf(node, own, targets)
	if err != nil {
		return nil, err
	}
	setting := treediff.Setting{Grains: grains, Pillar: node.Pillar, Host: r.host}
	s := &standIn{Subject: treediff.Subject{Name: r.nameOf(node, targets), Base: setting, Head: setting}, node: node, targets: targets}
	s.view = r.viewOf(ctx, s.Subject)
	return s, nil
}

// grainsOf gives the node an ID and an address of its own, and the grains that go with those that its targets ask for.
func (r *review) grainsOf(node target.Node, own *value.Dict, targets []*selector) (*value.Dict, error) {
	number := len(r.comparison.Fleet) + len(r.likenesses)
	exact := node.Grains.Copy()
	exact.Set("id", node.ID)
	id := node.ID
	if id == r.blank.ID {
		id = fmt.Sprint(id, "-", number)
	}
	grains, err := offline.MadeUp(number, id, r.blank.Grains, own)
	if err != nil {
		return nil, err
	}
	for _, s := range targets {
		if ok, err := s.Match(target.Node{ID: id, Grains: grains, Pillar: node.Pillar}); err != nil || !ok {
			return exact, err
		}
	}
	return grains, nil
}

// nameOf is the targets that a node stands for, after its ID if they chose that.
func (r *review) nameOf(node target.Node, targets []*selector) string {
	labels := make([]string, len(targets))
	for i, s := range targets {
		labels[i] = s.label
	}
	name := strings.Join(labels, " + ")
	if node.ID != r.blank.ID && node.ID != name {
		name = node.ID + " (" + name + ")"
	}
	r.names[name]++
	if r.names[name] > 1 {
		name = fmt.Sprint(name, " #", r.names[name])
	}
	return name
}

// standInsFor makes up a node for each target, and for those that the top files list only for such nodes.
func (r *review) standInsFor(ctx context.Context, targets []*selector, known []view) ([]*standIn, error) {
	type request struct {
		*selector
		from  target.Node // the node for which a top file listed it
		round int
	}
	var queue []request
	ask := func(targets []*selector, from target.Node, round int) {
		for _, s := range targets {
			queue = append(queue, request{s, from, round})
		}
	}
	ask(targets, r.blank, 1)
	// The pillar that the tree gives is better than one that is made up, so the targets that read it come last.
	slices.SortStableFunc(queue, func(a, b request) int { return rank(a.selector) - rank(b.selector) })
	var all []*standIn
	for ; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		next := queue[0]
		if next.NeedsPillar() && slices.ContainsFunc(known, func(v view) bool { return v.takesEither(next.selector) }) {
			continue
		}
		nodes := r.examples(next.from, []*selector{next.selector}, nil, fewExamples)
		if len(nodes) == 0 {
			r.unmatched = append(r.unmatched, next.selector)
			continue
		}
		s, err := r.makeUp(ctx, plainest(nodes, targets), next.selector)
		if err != nil {
			return nil, err
		}
		if s != nil {
			all, known = append(all, s), append(known, s.view)
			if next.round < topRounds {
				ask(slices.DeleteFunc(r.survey(ctx, s.view), s.view.takesEither), s.node, next.round+1)
			}
		}
	}
	return all, ctx.Err()
}

func rank(s *selector) int {
	if s.NeedsPillar() {
		return 1
	}
	return 0
}

// standInsBetween makes up a node for each change of a target that none of the known ones shows.
func (r *review) standInsBetween(ctx context.Context, known []view) ([]*standIn, error) {
	var all []*standIn
	for _, t := range r.selectors.retargetings() {
		if slices.ContainsFunc(known, t.shows) {
			continue
		}
		for _, node := range r.examples(r.blank, []*selector{t.selector}, t.others, 1) {
			s, err := r.makeUp(ctx, node, t.selector)
			if err != nil {
				return nil, err
			}
			if s != nil {
				all, known = append(all, s), append(known, s.view)
			}
		}
	}
	return all, nil
}

func (r *review) compareStandIns(ctx context.Context, all []*standIn) error {
	outcomes, err := r.comparison.Run(ctx, subjectsOf(all))
	for i, s := range all {
		s.outcome = outcomes[i]
	}
	return err
}

func subjectsOf(all []*standIn) []treediff.Subject {
	subjects := make([]treediff.Subject, len(all))
	for i, s := range all {
		subjects[i] = s.Subject
	}
	return subjects
}

func viewsOf(all []*standIn) []view {
	views := make([]view, len(all))
	for i, s := range all {
		views[i] = s.view
	}
	return views
}
