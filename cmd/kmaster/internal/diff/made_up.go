package diff

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/cmd/kmaster/internal/diff/compare"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

// maxTopRounds bounds the search in a top file whose Jinja lists new targets for each new node.
const maxTopRounds = 3

// madeUpNode is a node that is made up for some targets. It is the same on both sides.
type madeUpNode struct {
	compare.Subject
	node    target.Node // with only the pillar that its targets ask for
	targets []*topTarget
	facts   subjectFacts
	outcome *compare.Outcome
}

// examples returns up to limit nodes, made from base, that the wanted targets select and the unwanted do not.
func (r *review) examples(base target.Node, wanted, unwanted []*topTarget, limit int) []target.Node {
	if slices.ContainsFunc(slices.Concat(wanted, unwanted), func(t *topTarget) bool { return t.label != t.String() }) {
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

// leastMatched returns the node that the fewest other targets select, since those could override what its own gives it.
func leastMatched(nodes []target.Node, others []*topTarget) target.Node {
	best, fewest := nodes[0], len(others)+1
	for i := 0; i < len(nodes) && len(nodes) > 1 && fewest > 1; i++ {
		count := 0
		for _, t := range others {
			if ok, err := t.Match(nodes[i]); ok && err == nil {
				count++
			}
		}
		if count < fewest {
			best, fewest = nodes[i], count
		}
	}
	return best
}

// makeUp returns a made-up node with the given facts, or nil if an equal one exists.
func (r *review) makeUp(ctx context.Context, node target.Node, targets ...*topTarget) (*madeUpNode, error) {
	own := value.NewDict()
	for key, grain := range node.Grains.All() {
		if !value.Equal(grain, r.firstProfile.Grains.Get(key)) {
			own.Set(key, grain)
		}
	}
	key := fmt.Sprint(node.ID, value.Repr(own), value.Repr(node.Pillar.Copy()))
	if r.madeUpKeys[key] || node.ID == r.firstProfile.ID && own.Len()+node.Pillar.Len() == 0 {
		return nil, nil
	}
	r.madeUpKeys[key] = true
	grains, err := r.grainsOf(node, own, targets)
	if err != nil {
		return nil, err
	}
	setting := compare.Setting{Grains: grains, Pillar: node.Pillar, Host: r.host}
	n := &madeUpNode{Subject: compare.Subject{Name: r.nameOf(node, targets), Base: setting, Head: setting}, node: node, targets: targets}
	n.facts = r.factsOf(ctx, n.Subject)
	return n, nil
}

// grainsOf gives the node an ID and an address of its own, and the grains that go with those that its targets ask for.
func (r *review) grainsOf(node target.Node, own *value.Dict, targets []*topTarget) (*value.Dict, error) {
	number := len(r.comparison.Fleet) + len(r.madeUpKeys)
	exact := node.Grains.Copy()
	exact.Set("id", node.ID)
	id := node.ID
	if id == r.firstProfile.ID {
		id = fmt.Sprint(id, "-", number)
	}
	grains, err := offline.MadeUp(number, id, r.firstProfile.Grains, own)
	if err != nil {
		return nil, err
	}
	for _, t := range targets {
		if ok, err := t.Match(target.Node{ID: id, Grains: grains, Pillar: node.Pillar}); err != nil || !ok {
			return exact, err
		}
	}
	return grains, nil
}

// nameOf names a node by its targets, after its ID if they set one.
func (r *review) nameOf(node target.Node, targets []*topTarget) string {
	labels := make([]string, len(targets))
	for i, t := range targets {
		labels[i] = t.label
	}
	name := strings.Join(labels, " + ")
	if node.ID != r.firstProfile.ID && node.ID != name {
		name = node.ID + " (" + name + ")"
	}
	r.names[name]++
	if r.names[name] > 1 {
		name = fmt.Sprint(name, " #", r.names[name])
	}
	return name
}

// nodesForTargets makes up a node for each target, and for those that the top files list only for such nodes.
func (r *review) nodesForTargets(ctx context.Context, targets []*topTarget, known []subjectFacts) ([]*madeUpNode, error) {
	type request struct {
		*topTarget
		from  target.Node // the node for which a top file listed it
		round int
	}
	var queue []request
	ask := func(targets []*topTarget, from target.Node, round int) {
		for _, t := range targets {
			queue = append(queue, request{t, from, round})
		}
	}
	ask(targets, r.firstProfile, 1)
	// The pillar that the tree gives is better than one that is made up, so the targets that read it come last.
	slices.SortStableFunc(queue, func(a, b request) int { return pillarLast(a.topTarget) - pillarLast(b.topTarget) })
	var all []*madeUpNode
	for ; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		next := queue[0]
		if next.NeedsPillar() && slices.ContainsFunc(known, func(f subjectFacts) bool { return f.selectedOnEitherSide(next.topTarget) }) {
			continue
		}
		nodes := r.examples(next.from, []*topTarget{next.topTarget}, nil, examplesPerTarget)
		if len(nodes) == 0 {
			r.unmatched = append(r.unmatched, next.topTarget)
			continue
		}
		n, err := r.makeUp(ctx, leastMatched(nodes, targets), next.topTarget)
		if err != nil {
			return nil, err
		}
		if n != nil {
			all, known = append(all, n), append(known, n.facts)
			if next.round < maxTopRounds {
				ask(slices.DeleteFunc(r.collectTargets(ctx, n.facts), n.facts.selectedOnEitherSide), n.node, next.round+1)
			}
		}
	}
	return all, ctx.Err()
}

func pillarLast(t *topTarget) int {
	if t.NeedsPillar() {
		return 1
	}
	return 0
}

// nodesForTargetChanges makes up a node for each change of a target that none of the known ones shows.
func (r *review) nodesForTargetChanges(ctx context.Context, known []subjectFacts) ([]*madeUpNode, error) {
	var all []*madeUpNode
	for _, c := range r.targets.changes() {
		if slices.ContainsFunc(known, c.showsOn) {
			continue
		}
		for _, node := range r.examples(r.firstProfile, []*topTarget{c.topTarget}, c.others, 1) {
			n, err := r.makeUp(ctx, node, c.topTarget)
			if err != nil {
				return nil, err
			}
			if n != nil {
				all, known = append(all, n), append(known, n.facts)
			}
		}
	}
	return all, nil
}

func (r *review) compareNodes(ctx context.Context, all []*madeUpNode) error {
	outcomes, err := r.comparison.Run(ctx, subjectsOf(all))
	for i, n := range all {
		n.outcome = outcomes[i]
	}
	return err
}

func subjectsOf(all []*madeUpNode) []compare.Subject {
	subjects := make([]compare.Subject, len(all))
	for i, n := range all {
		subjects[i] = n.Subject
	}
	return subjects
}

func factsOfNodes(all []*madeUpNode) []subjectFacts {
	facts := make([]subjectFacts, len(all))
	for i, n := range all {
		facts[i] = n.facts
	}
	return facts
}
