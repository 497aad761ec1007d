package assign

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/hostname"
	"kmaster/internal/base/sets"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

func (a *Assigner) settings(revision string) (top.Settings, error) {
	l, err := a.load(revision)
	if err != nil {
		return top.Settings{}, err
	}
	return l.settings()
}

// Entitlements applies a revision's policies to a node. It reads no grain that the node has reported.
func (a *Assigner) Entitlements(revision string, node *storepb.Node) (pki.Entitlements, error) {
	settings, err := a.settings(revision)
	if err != nil || len(settings.Certificates)+len(settings.SharedKeys) == 0 {
		return pki.Entitlements{}, err
	}
	e := &pb.Entitlements{
		Now: timestamppb.Now(), Cas: map[string][]byte{}, TrustedCas: map[string]*pb.TrustedVersions{},
		Certificates: map[string]*pb.CertificateEntitlement{}, SharedKeys: map[string]*pb.KeyEntitlement{},
	}
	others := othersNames{reserved: map[string]bool{}}
	for name, policy := range settings.Certificates {
		a.addCA(e, policy.CA)
		others.addPatterns(policy)
		if refusal := refusal("the policy "+name, policy.Target, node); refusal != "" {
			e.Certificates[name] = &pb.CertificateEntitlement{Refusal: refusal}
			for _, name := range policy.Names {
				others.reserved[name] = true
			}
		}
	}
	for name, policy := range settings.Certificates {
		if e.Certificates[name] == nil {
			e.Certificates[name] = a.entitle(policy, node, others)
		}
	}
	for name, key := range settings.SharedKeys {
		e.SharedKeys[name] = a.entitleToKey(name, key, node)
	}
	return pki.Entitlements{Entitlements: e}, nil
}

func (a *Assigner) addCA(e *pb.Entitlements, name string) {
	if _, added := e.Cas[name]; added {
		return
	}
	stored := a.state.TreeKey(pki.KeyID(pki.CAKind, name))
	e.Cas[name] = stored.Signer().GetPublic()
	if len(stored.Trusted) > 1 {
		e.TrustedCas[name] = &pb.TrustedVersions{Versions: stored.TrustedPublic()}
	}
}

func (a *Assigner) entitleToKey(name string, key top.SharedKey, node *storepb.Node) *pb.KeyEntitlement {
	if refusal := refusal("the shared key "+name, key.Target, node); refusal != "" {
		return &pb.KeyEntitlement{Refusal: refusal}
	}
	switch stored := a.state.TreeKey(pki.KeyID(pki.SharedKind, name)); {
	case stored.Signer() != nil && stored.Signer().Symmetric != key.Symmetric:
		return &pb.KeyEntitlement{Refusal: "the shared key " + name + " was made with another type; give the new one another name"}
	case key.Symmetric:
		return &pb.KeyEntitlement{Symmetric: true, Versions: stored.Symmetric()}
	case len(stored.Trusted) > 1:
		return &pb.KeyEntitlement{PublicKey: stored.Signer().Public, Trusted: &pb.TrustedVersions{Versions: stored.TrustedPublic()}}
	default:
		return &pb.KeyEntitlement{PublicKey: stored.Signer().GetPublic()}
	}
}

// refusal returns "" if a target selects a node, by its role, its provider or an ID that is vouched for.
func refusal(what string, allowed *target.Expr, node *storepb.Node) string {
	switch matches, err := fsm.FactsOf(node).Matches(allowed); {
	case err != nil:
		return fmt.Sprintf("%s: %v", what, err)
	case !matches:
		return fmt.Sprintf("%s is for %.200q, which %s does not match", what, allowed, node.Id)
	case fsm.FactsOf(node).NeedsVouching(allowed):
		return fmt.Sprintf("%s is for %.200q, and %s", what, allowed, nodefacts.NotVouched(node.Id))
	}
	return ""
}

func (a *Assigner) entitle(policy top.Policy, node *storepb.Node, others othersNames) *pb.CertificateEntitlement {
	fill := strings.NewReplacer(top.IDPlaceholder, node.Id, top.EnrolmentPlaceholder, fsm.EnrolmentOf(node)).Replace
	terms := &pb.Terms{
		CommonName: fill(policy.CommonName), Client: policy.Client, Server: policy.Server,
		Life: durationpb.New(policy.Life()),
	}
	for _, organization := range policy.Organizations {
		terms.Organizations = append(terms.Organizations, fill(organization))
	}
	var claimed, withheld []string
	for _, name := range policy.Names {
		switch {
		case name == top.AddressesPlaceholder:
			claimed = append(claimed, node.Addresses...)
		case strings.Contains(name, top.IDPlaceholder):
			claimed = append(claimed, fill(name))
		default:
			terms.Names = append(terms.Names, name)
		}
	}
	for _, text := range claimed {
		if name, err := hostname.Clean(text); err == nil && (slices.Contains(terms.Names, name) || a.owns(node, name, others)) {
			terms.Names = append(terms.Names, name)
		} else {
			withheld = append(withheld, text)
		}
	}
	terms.Names = sets.Union(terms.Names)
	return &pb.CertificateEntitlement{Ca: policy.CA, Terms: terms, ExtraNames: policy.ExtraNames, Withheld: withheld}
}

// NamesToHold returns those of a certificate's extra names that must now be kept from other nodes. It leaves out
// the names of nodes under the same policy: control-plane nodes list each other.
func (a *Assigner) NamesToHold(revision, policy string, node *storepb.Node, names []string) ([]string, error) {
	settings, err := a.settings(revision)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.Contains(node.ExtraNames, name) || a.state.ClaimedBy(name, func(other *storepb.Node) bool {
			return other.Id != node.Id && !slices.Contains(other.ExtraNames, name) && refusal("", settings.Certificates[policy].Target, other) == ""
		})
	}), nil
}

// entitleAssignment adds what the tree's settings give a node.
func (a *Assigner) entitleAssignment(assignment *pb.Assignment, revision string, node *storepb.Node) error {
	settings, err := a.settings(revision)
	if err != nil {
		return err
	}
	for _, name := range settings.OnFleetChange {
		assignment.OnFleetChange = append(assignment.OnFleetChange, name.SLS)
	}
	entitlements, err := a.Entitlements(revision, node)
	assignment.Entitlements = entitlements.Entitlements
	return err
}

// PillarText returns a text from the pillar of a node's desired state, or "" if there is none.
func (a *Assigner) PillarText(ctx context.Context, node *storepb.Node, path string) (text string, err error) {
	if node.Desired == nil {
		return "", nil
	}
	err = a.evaluate(ctx, func(ctx context.Context) error {
		grains, err := grainsOf(node)
		if err != nil {
			return err
		}
		_, data, err := a.pillarOf(ctx, grains, node.Desired, pillar.Keys{})
		if err != nil {
			return err
		}
		found, _ := value.Traverse(data, path, ":")
		text, _ = found.(string)
		return nil
	})
	return strings.TrimSpace(text), err
}
