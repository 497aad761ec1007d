package pki

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"kmaster/internal/base/sets"
	"kmaster/internal/base/suggest"
	pb "kmaster/proto/kmaster/v1"
)

// Entitlements is what a revision allows one node. The master enforces it, and a node predicts the master with it.
type Entitlements struct{ *pb.Entitlements }

// Certificate returns what a policy gives the node, or why it gives nothing.
func (e Entitlements) Certificate(policy string) (*pb.CertificateEntitlement, error) {
	return granted(e.GetCertificates(), policy, "there is no policy %.80q under certificates in top.sls.yaml%s")
}

// SharedKey returns the node's right to a shared key, or why it has none.
func (e Entitlements) SharedKey(name string) (*pb.KeyEntitlement, error) {
	return granted(e.GetSharedKeys(), name, "there is no key %.80q under shared_keys in top.sls.yaml%s")
}

// KeyPair is SharedKey for a state that needs a private and a public key.
func (e Entitlements) KeyPair(name string) (*pb.KeyEntitlement, error) {
	key, err := e.SharedKey(name)
	if err == nil && key.Symmetric {
		err = fmt.Errorf("the shared key %s has `type: symmetric` in top.sls.yaml, and this needs a key pair", name)
	}
	return key, err
}

// SymmetricKey is SharedKey for a state that needs a symmetric key.
func (e Entitlements) SymmetricKey(name string) (*pb.KeyEntitlement, error) {
	key, err := e.SharedKey(name)
	if err == nil && !key.Symmetric {
		err = fmt.Errorf("the shared key %s needs `type: symmetric` in top.sls.yaml", name)
	}
	return key, err
}

// CA returns the certificate of a CA as DER. It is empty if the CA is not made yet.
func (e Entitlements) CA(name string) ([]byte, error) {
	return find(e.GetCas(), name, "no policy under certificates in top.sls.yaml has the CA %.80q%s")
}

// TrustedCAs returns all the certificates of a CA that are to be trusted, as DER. There are none if it is not made yet.
func (e Entitlements) TrustedCAs(name string) ([][]byte, error) {
	signer, err := e.CA(name)
	if trusted := e.GetTrustedCas()[name]; trusted != nil || len(signer) == 0 {
		return trusted.GetVersions(), err
	}
	return [][]byte{signer}, nil
}

// LimitTo refuses, for a reason, each certificate and shared key that goes beyond what allowed gives.
func (e Entitlements) LimitTo(allowed Entitlements, reason string) {
	for name, certificate := range e.GetCertificates() {
		if other, err := allowed.Certificate(name); certificate.Refusal == "" && (err != nil || !covers(other, certificate)) {
			certificate.Refusal = "the policy " + name + ": " + reason
		}
	}
	for name, key := range e.GetSharedKeys() {
		if _, err := allowed.SharedKey(name); key.Refusal == "" && err != nil {
			key.Refusal = "the shared key " + name + ": " + reason
		}
	}
}

func covers(wide, narrow *pb.CertificateEntitlement) bool {
	w, n := wide.Terms, narrow.Terms
	within := func(some, all []string) bool { return sameSet(sets.Union(some, all), all) }
	return wide.Ca == narrow.Ca && w.CommonName == n.CommonName && within(n.Organizations, w.Organizations) &&
		(w.Client || !n.Client) && (w.Server || !n.Server) && (wide.ExtraNames || !narrow.ExtraNames && within(n.Names, w.Names))
}

func granted[T interface{ GetRefusal() string }](all map[string]T, name, missing string) (T, error) {
	entitlement, err := find(all, name, missing)
	if err == nil && entitlement.GetRefusal() != "" {
		err = errors.New(entitlement.GetRefusal())
	}
	return entitlement, err
}

func find[T any](all map[string]T, name, missing string) (T, error) {
	found, ok := all[name]
	if !ok {
		return found, fmt.Errorf(missing, name, suggest.DidYouMean(name, slices.Sorted(maps.Keys(all))))
	}
	return found, nil
}
