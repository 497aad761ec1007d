package assign

import (
	"slices"
	"strings"

	"kmaster/internal/base/sets"
	"kmaster/internal/salt/top"
	storepb "kmaster/proto/kmaster/store/v1"
)

// OnNodeRemove returns the workflow that a revision has for removing a node, or "".
func (a *Assigner) OnNodeRemove(revision string) (string, error) {
	settings, err := a.settings(revision)
	return settings.OnNodeRemove.SLS, err
}

// KeysAtRisk lists the shared keys that a revision allows a node, and the CAs from which it allows a certificate that
// stays of use after the node's removal.
func (a *Assigner) KeysAtRisk(revision string, node *storepb.Node) (cas, shared []string, err error) {
	settings, err := a.settings(revision)
	if err != nil {
		return nil, nil, err
	}
	for _, policy := range settings.Certificates {
		if refusal("", policy.Target, node) == "" && policy.Minutes == 0 && outlivesNode(policy) {
			cas = append(cas, policy.CA)
		}
	}
	for name, allowed := range settings.SharedKeys {
		if refusal("", allowed.Target, node) == "" {
			shared = append(shared, name)
		}
	}
	return sets.Union(cas), sets.Union(shared), nil
}

// outlivesNode reports whether a certificate passes for a service that stays, or is a client's that a server cannot
// tell from those of enrolled nodes.
func outlivesNode(policy top.Policy) bool {
	isShared := func(name string) bool {
		return name != top.AddressesPlaceholder && !strings.Contains(name, top.IDPlaceholder)
	}
	namesEnrolment := strings.Contains(policy.CommonName+strings.Join(policy.Organizations, " "), top.EnrolmentPlaceholder)
	return policy.Server && (policy.ExtraNames || slices.ContainsFunc(policy.Names, isShared)) || policy.Client && !namesEnrolment
}

// KeepsGroupOnNodes reports whether a revision has a policy for lasting certificates of a CA with an organization.
func (a *Assigner) KeepsGroupOnNodes(revision, ca, organization string) bool {
	settings, _ := a.settings(revision) // with no revision there is no policy
	for _, policy := range settings.Certificates {
		if policy.CA == ca && policy.Minutes == 0 && slices.Contains(policy.Organizations, organization) {
			return true
		}
	}
	return false
}
