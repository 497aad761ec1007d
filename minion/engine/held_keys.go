package engine

import (
	"maps"
	"path"
	"slices"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/sets"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
	pb "kmaster/proto/kmaster/v1"
)

// This file finds out which of the master's CAs and shared keys a run's states use, and what would follow a change of one.

const keyRoles = state.PolicyName | state.CAName | state.KeyName

// holdsKey reports whether a state keeps a key or a certificate in a file. Others use one only while they run.
func (t *task) holdsKey() bool { return t.Has(keyRoles) && t.NamesPath() }

// keyPaths returns the files of a state that holds a key.
func (t *task) keyPaths() []string {
	paths := []string{path.Clean(t.Chunk.Name)}
	for _, other := range t.Texts(state.PairPath) {
		paths = append(paths, path.Clean(other))
	}
	return paths
}

// sharesPath reports whether a state other than t writes a file, or keeps a key in it.
func (r *run) sharesPath(t *task, name string) bool {
	return slices.ContainsFunc(r.tasks, func(other *task) bool {
		if other.holdsKey() {
			return other != t && slices.Contains(other.keyPaths(), name)
		}
		return other.Has(state.TextRoles) && other.NamesPath() && path.Clean(other.Chunk.Name) == name
	})
}

// heldKeys covers every state, whether or not the run has reached it.
func (r *run) heldKeys() *pb.HeldKeys {
	if r.Authority == nil {
		return nil
	}
	byID, entitlements := map[string]*pb.HeldKey{}, r.Authority.Entitlements()
	for _, t := range r.tasks {
		id, onTrust, onReissue := keyOf(t, entitlements)
		if id == "" {
			continue
		}
		if byID[id] == nil {
			byID[id] = &pb.HeldKey{Id: id}
		}
		held, reactions := byID[id], r.reactionsTo(t)
		if onTrust {
			held.OnTrust = sets.Union(held.OnTrust, reactions)
		}
		if onReissue {
			held.OnReissue = sets.Union(held.OnReissue, reactions)
		}
	}
	all := &pb.HeldKeys{}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		all.Keys = append(all.Keys, byID[id])
	}
	return all
}

// keyOf returns the ID of the key that a state uses, or "", and which changes of the key change the state.
func keyOf(t *task, entitlements pki.Entitlements) (id string, onTrust, onReissue bool) {
	switch name := value.Str(t.Value(keyRoles)); {
	case !t.holdsKey():
	case t.Has(state.PolicyName):
		if granted, err := entitlements.Certificate(name); err == nil {
			return pki.KeyID(pki.CAKind, granted.Ca), false, true
		}
	case t.Has(state.CAName):
		if _, err := entitlements.CA(name); err == nil {
			return pki.KeyID(pki.CAKind, name), true, false
		}
	case t.Has(state.KeyName):
		// Even one that is refused, since the node may have it from before.
		if granted, known := entitlements.GetSharedKeys()[name]; known {
			return pki.KeyID(pki.SharedKind, name), granted.Symmetric || t.Has(state.PairPath), true
		}
	}
	return "", false, false
}

// reactionsTo names the states that follow a change of one that holds a key.
func (r *run) reactionsTo(holder *task) (names []string) {
	seen := map[*task]bool{}
	var follow func(*task)
	follow = func(t *task) {
		if seen[t] {
			return
		}
		seen[t] = true
		if t != holder {
			names = append(names, t.label)
		}
		for _, s := range t.watchedAs {
			for _, reactor := range s.reactors {
				follow(reactor)
			}
		}
	}
	follow(holder)
	paths := holder.keyPaths()
	for _, t := range r.tasks {
		if slices.ContainsFunc(t.LocalSources(), func(source string) bool { return slices.Contains(paths, source) }) {
			follow(t)
		}
	}
	return names
}
