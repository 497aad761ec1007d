package client

import (
	"context"
	"errors"
	"regexp"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

// FindNode returns the node of a valid ID, or nil if none is enrolled.
func (c *Client) FindNode(ctx context.Context, id string) (*Node, error) {
	nodes, err := c.Nodes(ctx, "E@^"+regexp.QuoteMeta(id)+"$") // a plain ID is refused if no node has it
	if err != nil || len(nodes) == 0 {
		return nil, err
	}
	return &nodes[0], nil
}

// HasHadCA reports whether a CA is the cluster's, or was before a rotation.
func (c *Client) HasHadCA(ctx context.Context, ca pki.Pin) (bool, error) {
	if ca == c.ca() {
		return true, nil
	}
	conn, err := wire.Dial(c.conn.Masters(), pki.ClientConfig(ca), time.Second)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, c.wait)
	defer cancel()
	err = conn.Ready(ctx, func(failure error) error {
		if pki.IsReplaced(failure) || errors.Is(failure, pki.ErrUntrusted) {
			return failure
		}
		return nil
	})
	switch {
	case err == nil || pki.IsReplaced(err):
		return true, nil
	case errors.Is(err, pki.ErrUntrusted):
		return false, nil
	}
	return false, err
}

// OwnChoice returns what the node has chosen itself that may decide whether a target selects it: a grain, target.FactPillar,
// or target.FactID if nobody has vouched for that. It is empty if what the masters have fixed decides.
func (n Node) OwnChoice(expr *target.Expr) (string, error) {
	grains := value.NewDict()
	n.facts().Assign(grains)
	_, fact, err := expr.Decide(target.Node{ID: n.ID, Grains: grains}, func(fact string) bool {
		return !target.IsFixedGrain(fact) || fact == target.FactID && !n.Vouched
	})
	return fact, err
}
