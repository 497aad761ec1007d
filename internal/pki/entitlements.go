package pki

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"kmaster/internal/suggest"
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

// CA returns the certificate of a CA as DER. It is empty if the CA is not made yet.
func (e Entitlements) CA(name string) ([]byte, error) {
	return find(e.GetCas(), name, "no policy under certificates in top.sls.yaml has the CA %.80q%s")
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
		return found, fmt.Errorf(missing, name, suggest.Hint(name, slices.Sorted(maps.Keys(all))))
	}
	return found, nil
}
