package top

import (
	"maps"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// What begins the ID of a CA and of a shared key.
const (
	caPrefix     = "ca/"
	sharedPrefix = "shared/"
)

const (
	maxHooks  = 8
	maxBreaks = 500
)

// KeyRotation is what a tree says of the rotation of one of its keys.
type KeyRotation struct {
	AfterTrust, AfterReissue, AfterDrop []Name // workflows
	Breaks                              string // what stops working, for the preview
}

// KeyIDs lists the CAs that the policies name and the shared keys, as in ca/kubernetes, sorted.
func (s Settings) KeyIDs() []string {
	ids := map[string]bool{}
	for _, policy := range s.Certificates {
		ids[caPrefix+policy.CA] = true
	}
	for name := range s.SharedKeys {
		ids[sharedPrefix+name] = true
	}
	return slices.Sorted(maps.Keys(ids))
}

// keyRotation returns its entries by the IDs of their keys.
func (rd *reader) keyRotation(section codec.YAMLNode, ids []string) map[string]KeyRotation {
	all := map[string]KeyRotation{}
	for _, entry := range rd.mapping(section, "key_rotation") {
		fields := rd.fields(entry, "a key under key_rotation", "after_trust", "after_reissue", "after_drop", "breaks")
		rotation := KeyRotation{AfterTrust: rd.hooks(fields["after_trust"]), AfterReissue: rd.hooks(fields["after_reissue"]), AfterDrop: rd.hooks(fields["after_drop"])}
		if breaks, given := fields["breaks"]; given {
			if rotation.Breaks, _ = rd.filled(breaks.Value, breaks.Line, "breaks"); len(rotation.Breaks) > maxBreaks {
				rd.fail(breaks.Line, "breaks is past the limit of %d bytes", maxBreaks)
			}
		}
		id := rd.keyID(entry, ids)
		if _, repeated := all[id]; repeated && id != "" {
			rd.fail(entry.Line, "key_rotation has %s twice", id)
		}
		all[id] = rotation
	}
	return all
}

// keyID takes an ID, or a name that only one key has.
func (rd *reader) keyID(entry codec.YAMLNode, ids []string) string {
	name := value.Str(entry.Key)
	found := slices.DeleteFunc([]string{name, caPrefix + name, sharedPrefix + name}, func(id string) bool { return !slices.Contains(ids, id) })
	switch len(found) {
	case 0:
		rd.fail(entry.Line, "no policy has the CA %.80q, and no shared key has that name%s", name, suggest.DidYouMean(name, ids))
	case 1:
		return found[0]
	default:
		rd.fail(entry.Line, "%s is both a CA and a shared key; write %s or %s", name, found[0], found[1])
	}
	return ""
}

func (rd *reader) hooks(section codec.YAMLNode) []Name {
	if len(itemsOf(section)) > maxHooks {
		rd.fail(section.Line, "a phase is past the limit of %d workflows", maxHooks)
	}
	return rd.slsNames(section, "a workflow's name")
}

// checkKeyRotation refuses a workflow that is missing, which would otherwise show only in mid-rotation.
func checkKeyRotation(states tree.Files, all map[string]KeyRotation) error {
	var problems diag.List
	for _, id := range slices.Sorted(maps.Keys(all)) {
		for _, name := range slices.Concat(all[id].AfterTrust, all[id].AfterReissue, all[id].AfterDrop) {
			if _, err := render.New(states, render.Node{}, nil).FindSLS(name.SLS); err != nil {
				problems = append(problems, diag.At(name.Pos, "key_rotation: %w", err))
			}
		}
	}
	return problems.Err()
}
