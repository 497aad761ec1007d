package preview

import (
	"path"
	"slices"
	"strings"
)

// Why the text of a file must not be shown.
const (
	UsedSecret = "a secret was used"
	NoChanges  = "show_changes=False"
)

// Hiding returns why what the state writes must not be shown, or "".
func (s State) Hiding() string {
	switch {
	case s.Sensitive:
		return UsedSecret
	case s.HidesDiff:
		return NoChanges
	}
	return ""
}

// HidePaths adds to hidden the paths whose text must not be shown, with the reason. That includes copies of them.
func (n Node) HidePaths(hidden map[string]string) {
	for _, s := range n.States {
		reason := s.Hiding()
		for _, from := range s.LocalSources() {
			reason = stricter(reason, n.hiddenAt(from, hidden))
		}
		for _, entry := range s.Writes {
			if reason != "" && entry.Kind != Folder {
				hidden[entry.Path] = stricter(hidden[entry.Path], reason)
			}
		}
	}
}

// hiddenAt returns why something at or below name is hidden, or "".
func (n Node) hiddenAt(name string, hidden map[string]string) (reason string) {
	names := []string{path.Clean(name)}
	if entry, err := n.At(name); err == nil {
		names = append(names, entry.Path)
	}
	for other, why := range hidden {
		if slices.ContainsFunc(names, func(name string) bool { return other == name || strings.HasPrefix(other, name+"/") }) {
			reason = stricter(reason, why)
		}
	}
	return reason
}

func stricter(a, b string) string {
	if a == UsedSecret || b == "" {
		return a
	}
	return b
}
