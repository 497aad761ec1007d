package mine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

// commonGrains may select any node for its facts. A target on another grain would reveal that grain.
var commonGrains = strings.Fields(`id roles cloud kmaster os os_family osfinger osrelease osmajorrelease oscodename osarch cpuarch kernel
	host nodename fqdn domain ipv4 ipv6`)

// Node is one member of the fleet. What it has is asked for only if the query needs it.
type Node struct {
	ID        string
	Fixed     func() *value.Dict // at least the grains that the master assigns
	Grains    func() (*value.Dict, error)
	Published func() (Published, error)
	Stored    func(name string) Stored // nil offline
}

// Row is one node's part of an answer.
type Row struct {
	ID     string
	Result value.Value
	Allow  Allow
}

// Search is a query that has been checked.
type Search struct {
	name    string
	expr    *target.Expr // nil selects no node
	private string       // a grain of the target that is not a common one
}

// NewSearch parses a query's target.
func NewSearch(query Query, groups target.Groups) (Search, error) {
	s := Search{name: query.Name()}
	if query.Target == "" {
		return s, nil
	}
	var err error
	if s.expr, err = (target.Matcher{Name: query.TargetType}).Parse(query.Target, groups); err != nil {
		return s, err
	}
	if s.expr.NeedsPillar() {
		return s, errors.New("a target by pillar is not allowed, as it would let a node probe the pillars of others; select by role or grain")
	}
	if at := slices.IndexFunc(s.expr.Grains(), func(grain string) bool { return !slices.Contains(commonGrains, grain) }); at >= 0 {
		s.private = s.expr.Grains()[at]
	}
	return s, nil
}

// selects reports whether the target selects a node whatever its own grains are, or else whether it may.
func (s Search) selects(node Node) (certain, possible bool, err error) {
	if s.expr == nil {
		return false, false, nil
	}
	subject := target.Node{ID: node.ID}
	if len(s.expr.Grains()) > 0 {
		subject.Grains = node.Fixed()
	}
	certain, fact, err := s.expr.Decide(subject, func(fact string) bool { return !target.IsFixedGrain(fact) })
	return certain, certain || fact != "", err
}

// NeedsPublished reports whether Answer will ask what a node has published.
func (s Search) NeedsPublished(node Node) bool {
	certain, possible, _ := s.selects(node) // Answer reports it
	return possible && (s.name != nodefacts.MineFunction || !certain && s.private != "")
}

// Answer calls found for each node that the target selects and that publishes the name, in the order of nodes.
func (s Search) Answer(ctx context.Context, nodes []Node, found func(Row) error) error {
	if s.name == nodefacts.RemovedFunction { // only a master knows of any, and no node may publish under that name
		return nil
	}
	for _, node := range nodes {
		row, err := s.row(node)
		if err == nil && row != nil {
			err = found(*row)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// row looks at a node's own grains only once it is known to publish something, as Salt does in effect.
func (s Search) row(node Node) (*Row, error) {
	certain, possible, err := s.selects(node)
	if !possible || err != nil {
		return nil, err
	}
	e, ok, err := s.entryOf(node, certain)
	if !ok || err != nil {
		return nil, err
	}
	grains, err := node.Grains()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", node.ID, err)
	}
	if !certain {
		if selected, err := s.expr.Match(target.Node{ID: node.ID, Grains: grains}); !selected {
			return nil, err
		}
	}
	row := &Row{ID: node.ID, Allow: e.Allow}
	if e.result != nil {
		row.Result = e.result.FromGrains(grains)
	} else if e.err == nil {
		row.Result, e.err = e.stored()
	}
	if e.err != nil {
		return nil, fmt.Errorf("mine_functions:%s of %s: %w", s.name, node.ID, e.err)
	}
	return row, nil
}

func (s Search) entryOf(node Node, certain bool) (e entry, ok bool, err error) {
	facts := s.name == nodefacts.MineFunction
	if facts && (certain || s.private == "") {
		return entry{result: &nodeFacts{}}, true, nil
	}
	var stored Stored
	if node.Stored != nil && !facts {
		stored = node.Stored(s.name)
	}
	if stored.wasSent() {
		return entry{Definition: Definition{Allow: stored.Allow}, stored: stored.Result}, true, nil
	}
	published, err := node.Published()
	switch {
	case err != nil:
		return e, false, fmt.Errorf("cannot tell what %s publishes: %w", node.ID, err)
	case facts && !published.isOpen():
		return e, false, fmt.Errorf("%s publishes nothing, so its grain %.80q cannot select it; select by role:, provider: or ID, "+
			"or give it `test.ping: []` under mine_functions in its pillar", node.ID, s.private)
	case facts:
		return entry{result: &nodeFacts{}}, true, nil
	}
	switch e, ok = published[s.name]; {
	case !ok || stored.Deleted:
		return e, false, nil
	case e.FromGrains():
	case node.Stored == nil:
		e.err = errNeedsNode
	default:
		e, ok = e.withStored(stored)
	}
	return e, ok, nil
}
