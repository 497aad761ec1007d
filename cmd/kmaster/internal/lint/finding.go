package lint

import (
	"cmp"
	"fmt"
	"slices"

	"kmaster/internal/base/diag"
)

// Finding is one mistake, with every profile that has it. Its file is empty if it is about the command line.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	diag.Pos
	Message  string     `json:"message"`
	Fix      string     `json:"fix"`
	Related  []diag.Pos `json:"related,omitempty"` // the other places that take part
	Profiles []string   `json:"profiles"`          // empty if no profile is involved
	// NeedsSalt says that it is about a function which only Salt on the node provides.
	NeedsSalt bool `json:"needs_salt,omitempty"`

	anyNode       bool
	unsupported   string   // the name of what is not supported
	missingKey    string   // the key that a template did not find in a mapping
	quotesCall    bool     // its message, and not only its fix, has the arguments of a call
	readsNodeData bool     // it is about an argument that names pillar keys or grains
	state         diag.Pos // the ID of the state that it is about
}

func (r rule) at(pos diag.Pos, format string, args ...any) Finding {
	return Finding{
		Rule: r.name, Severity: r.severity, Pos: pos, Message: fmt.Sprintf(format, args...), Fix: r.fix,
		Profiles: []string{}, anyNode: r.anyNode,
	}
}

// findings holds each finding once.
type findings struct {
	all   []Finding
	index map[findingKey]int
}

type findingKey struct {
	rule, about string
	pos         diag.Pos
}

// add records a finding for a profile, which may be empty. A warning or an error replaces an equal note.
func (fs *findings) add(f Finding, profile string) {
	key := findingKey{f.Rule, cmp.Or(f.unsupported, f.Message), f.Pos}
	at, known := fs.index[key]
	switch {
	case !known:
		at, fs.index[key] = len(fs.all), len(fs.all)
		fs.all = append(fs.all, f)
	case fs.all[at].Severity == Note && f.Severity != Note:
		fs.all[at] = f
	case fs.all[at].Severity != f.Severity:
		return
	}
	if kept := &fs.all[at]; profile != "" && !slices.Contains(kept.Profiles, profile) {
		kept.Profiles = append(kept.Profiles, profile)
	}
}
