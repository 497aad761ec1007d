package assign

import (
	"errors"
	"fmt"
	"slices"

	"filippo.io/age"

	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
	"kmaster/server/keys"
)

// RevisionNeeds reports whether a key opens a value anywhere in a revision's pillar, whichever nodes would get that.
func (a *Assigner) RevisionNeeds(id string, key *age.X25519Identity) (bool, error) {
	l, err := a.read(id) // not to push those in use out of the cache
	if err != nil {
		return false, err
	}
	for _, file := range pillarFiles(l.tree) {
		if file.Size > tree.MaxSourceSize { // no pillar can read it
			continue
		}
		data, err := file.Read()
		if err != nil {
			return false, err
		}
		if opened, _ := countOpened([]string{string(data)}, key); opened > 0 {
			return true, nil
		}
	}
	return false, nil
}

// SetNeeds reports whether a key opens one of the --set values of a use.
func (a *Assigner) SetNeeds(use fsm.PillarUse, key *age.X25519Identity) (bool, error) {
	set, err := a.openSet(use.SealedSet)
	if err == nil && len(use.SealedStep) > 0 {
		spec, stepErr := a.OpenStep(use.SealedStep)
		set, err = append(set, spec.GetApply().GetSet()...), stepErr
	}
	opened, _ := countOpened(set, key)
	return opened > 0, err
}

// CheckKeyKept refuses to go back to a revision or --set values whose secrets need a key that has been dropped.
func (a *Assigner) CheckKeyKept(source *storepb.Desired) error {
	state := a.state.SecretKey()
	if state == nil {
		return nil
	}
	set, setErr := a.openSet(source.SealedSet)
	identities, err := keys.Identities(a.state, a.seal)
	if err = errors.Join(err, setErr); err != nil {
		return err
	}
	if _, closed := countOpened(set, identities...); closed == 0 && !slices.Contains(state.ClosedRevisions, source.Revision) {
		return nil
	}
	return fmt.Errorf("the revision %.12s has secrets for a key that `kmaster keys rotate secrets` has dropped: "+
		"check it out, give it the encrypted values of the current tree, and run `kmaster apply`", source.Revision)
}

// countOpened counts the whole ciphertexts in some texts that one of the keys opens, and the others.
func countOpened(texts []string, keys ...*age.X25519Identity) (opened, closed int) {
	for _, text := range texts {
		for _, found := range secret.Find("", text) {
			if ciphertext, err := secret.Parse(found.Text); err != nil {
				continue
			} else if _, err := ciphertext.Decrypt(keys...); err == nil {
				opened++
			} else {
				closed++
			}
		}
	}
	return opened, closed
}
