package pkg

import (
	"slices"

	"kmaster/minion/state"
)

// Kind implements state.Classified.
func (*latest) Kind() state.Kind { return state.Follows }

// Kind implements state.Classified.
func (s *selection) Kind() state.Kind {
	entries := [][2]string{{s.Name, s.Version}}
	if s.Pkgs != nil {
		entries, _ = pairs(s.Pkgs) // the plan reports a bad list
	}
	if slices.ContainsFunc(entries, wantsLatest) {
		return state.Follows
	}
	return state.Describes
}

func wantsLatest(entry [2]string) bool {
	version, err := parseConstraint(entry[1], nil, nil)
	return err == nil && version.latest
}
