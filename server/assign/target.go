package assign

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"

	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

// Match returns those of nodes that an expression selects; an empty one selects all. Nodegroups and the pillar come
// from source. If that is nil, nodegroups come from the fleet default and each node's pillar from its desired state.
func (a *Assigner) Match(ctx context.Context, nodes []*storepb.Node, expression string, source *storepb.Desired) ([]*storepb.Node, error) {
	expr, err := a.Parse(expression, source)
	if err != nil {
		return nil, err
	} else if expr == nil {
		return nodes, nil
	}
	matched, _, err := a.split(ctx, nodes, expr, source)
	return matched, err
}

// Parse reads an expression as Match does. One that plainly selects every node is nil.
func (a *Assigner) Parse(expression string, source *storepb.Desired) (expr *target.Expr, err error) {
	if !selectsAll(expression) {
		expr, err = a.parse(expression, cmp.Or(source.GetRevision(), a.state.FleetDefault()))
	}
	return expr, err
}

// StageTargets returns the targets of a revision's rollout.
func (a *Assigner) StageTargets(revision string) (targets []*target.Expr) {
	settings, _ := a.settings(revision) // Stages reports it
	for _, stage := range settings.Rollout {
		targets = append(targets, stage.Target)
	}
	return targets
}

// DependsOnGrains reports whether a node's own grains may decide whether an expression, which may be nil, selects it.
func DependsOnGrains(expr *target.Expr, node *storepb.Node) bool {
	if expr == nil || nodefacts.CheckFixed(expr) == nil {
		return false
	}
	fixed := value.NewDict()
	fsm.FactsOf(node).Assign(fixed)
	return expr.DependsOnGrains(target.Node{ID: node.Id, Grains: fixed})
}

func selectsAll(expression string) bool { return expression == "" || expression == "*" }

// jobTarget spares each claim the parsing of a target, which may list the whole fleet.
type jobTarget struct {
	job  string
	expr *target.Expr
}

// CheckStillSelected refuses a node that no longer meets its job's target. The job's list was made from the roles
// that it had then, and from grains that it may have reported long before.
func (a *Assigner) CheckStillSelected(ctx context.Context, job *storepb.Job, node *storepb.Node) error {
	expression, source := job.Spec.GetTarget(), SourceOf(job)
	if selectsAll(expression) || fsm.IsAutomatic(job) {
		return nil
	}
	last := a.lastTarget.Load()
	if last == nil || last.job != job.Id {
		expr, err := a.Parse(expression, source)
		if err != nil {
			return err
		}
		last = &jobTarget{job.Id, expr}
		a.lastTarget.Store(last)
	}
	matched, err := a.matchNode(ctx, last.expr, node, cmp.Or(source, node.Desired))
	if err == nil && !matched {
		err = fmt.Errorf("nothing was run, because the target %.200q no longer selects this node", expression)
	}
	return err
}

// split keeps the order of nodes.
func (a *Assigner) split(ctx context.Context, nodes []*storepb.Node, expr *target.Expr, source *storepb.Desired) (matched, rest []*storepb.Node, err error) {
	selected, errs := make([]bool, len(nodes)), make([]error, runtime.GOMAXPROCS(0))
	var workers sync.WaitGroup
	for worker := range errs {
		workers.Go(func() {
			for i := worker; i < len(nodes) && errs[worker] == nil; i += len(errs) {
				selected[i], errs[worker] = a.matchNode(ctx, expr, nodes[i], cmp.Or(source, nodes[i].Desired))
			}
		})
	}
	workers.Wait()
	for i, node := range nodes {
		if selected[i] {
			matched = append(matched, node)
		} else {
			rest = append(rest, node)
		}
	}
	return matched, rest, cmp.Or(errs...)
}

// parse reads a revision only for an expression that needs its nodegroups, so that a broken tree cannot block a ping.
func (a *Assigner) parse(expression, revision string) (*target.Expr, error) {
	expr, err := target.Parse(expression, nil)
	if err == nil || revision == "" {
		return expr, err
	}
	settings, err := a.settings(revision)
	if err != nil {
		return nil, err
	}
	return target.Parse(expression, settings.Groups)
}

func (a *Assigner) matchNode(ctx context.Context, expr *target.Expr, node *storepb.Node, source *storepb.Desired) (matched bool, err error) {
	subject := target.Node{ID: node.Id}
	if subject.Grains, err = grainsOf(node); err == nil && expr.NeedsPillar() && source != nil {
		err = a.evaluate(ctx, func(ctx context.Context) (err error) {
			_, subject.Pillar, err = a.pillarOf(ctx, subject.Grains, source, pillar.Keys{})
			value.WithoutSecrets(subject.Pillar) // or I@password:a* would spell one out
			return err
		})
	}
	if err == nil {
		matched, err = expr.Match(subject)
	}
	if err != nil {
		return false, fmt.Errorf("cannot tell whether the target selects %s: %w", node.Id, err)
	}
	return matched, nil
}
