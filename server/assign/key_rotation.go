package assign

import (
	"slices"

	"kmaster/internal/api/pki"
	"kmaster/internal/salt/top"
	storepb "kmaster/proto/kmaster/store/v1"
)

// KeyRotation returns what a revision says of the rotation of its keys, by their IDs.
func (a *Assigner) KeyRotation(revision string) (map[string]top.KeyRotation, error) {
	settings, err := a.settings(revision)
	return settings.KeyRotation, err
}

// MayHold reports whether a revision could have given a node a key, or a certificate from it. In doubt, it could.
func (a *Assigner) MayHold(revision string, node *storepb.Node, id string) bool {
	settings, err := a.settings(revision)
	if err != nil || !slices.Contains(settings.KeyIDs(), id) {
		return err != nil
	}
	kind, name := pki.SplitKeyID(id)
	return kind == pki.CAKind || node != nil && refusal("", settings.SharedKeys[name].Target, node) == ""
}
