package assign

import (
	"slices"
	"strings"

	"kmaster/internal/base/hostname"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/top"
	storepb "kmaster/proto/kmaster/store/v1"
)

// othersNames is how the policies can give a name to a node other than the one that asks.
type othersNames struct {
	reserved map[string]bool // spelt out for others
	patterns []pattern
}

// pattern is a name that is built around an ID, such as {id}.example.com.
type pattern struct {
	text   string
	target *target.Expr
}

func (o *othersNames) addPatterns(policy top.Policy) {
	for _, name := range policy.Names {
		if name != top.IDPlaceholder && strings.Contains(name, top.IDPlaceholder) {
			o.patterns = append(o.patterns, pattern{strings.TrimSuffix(name, "."), policy.Target})
		}
	}
}

// idIn returns the one ID, as a certificate would spell it, from which the pattern could make a name.
func (p pattern) idIn(name string) string {
	fixed := strings.Split(p.text, top.IDPlaceholder)
	length := (len(name) - len(strings.Join(fixed, ""))) / (len(fixed) - 1)
	if length < 1 {
		return ""
	}
	return name[len(fixed[0]):][:length]
}

func (p pattern) gives(node *storepb.Node, name string) bool {
	made, err := hostname.Clean(strings.ReplaceAll(p.text, top.IDPlaceholder, node.Id))
	return err == nil && made == name && refusal("", p.target, node) == ""
}

// owns judges a name that a node chose for itself at enrolment. Among claims that nothing proves, the oldest wins.
func (a *Assigner) owns(node *storepb.Node, name string, others othersNames) bool {
	proven := func(n *storepb.Node) bool {
		return slices.Contains(n.ProvenAddresses, name) || slices.Contains(n.ExtraNames, name)
	}
	older := func(n *storepb.Node) bool { return n.Enrolled.AsTime().Before(node.Enrolled.AsTime()) }
	if proven(node) {
		return true
	}
	if others.reserved[name] || a.state.ClaimedBy(name, func(other *storepb.Node) bool { return proven(other) || older(other) }) {
		return false
	}
	return !slices.ContainsFunc(others.patterns, func(p pattern) bool {
		return a.state.ClaimedBy(p.idIn(name), func(other *storepb.Node) bool { return older(other) && p.gives(other, name) })
	})
}
