package diff

import (
	"cmp"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/shellquote"
)

// notCompared is something that has changed, and was compared on no profile or node.
type notCompared struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Target string `json:"target,omitempty"` // of a top file's entry
	Reason string `json:"reason"`
}

func (c notCompared) String() string {
	where := diag.Pos{File: c.File, Line: c.Line}.String()
	if c.Target != "" {
		return where + ", the target " + shellquote.Quote(c.Target)
	}
	return where
}

// addNotCompared records that the change at a place of one side was not compared.
func (r *review) addNotCompared(v *version, pos diag.Pos, target, reason string) {
	pos = v.locate(diag.Problem{Pos: pos}).Pos
	r.NotCompared = append(r.NotCompared, notCompared{pos.File, pos.Line, target, reason})
}

// howToCompare says how to get a change compared.
func (r *result) howToCompare() string {
	if r.noun == "node" {
		return " To compare it, export nodes that it applies to, or turn it on with --set."
	}
	return " To compare it, give nodes that it applies to with --inventory or --matrix, or turn it on with --set."
}

func (r *result) sortNotCompared() {
	slices.SortFunc(r.NotCompared, func(a, b notCompared) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Target, b.Target))
	})
	r.NotCompared = slices.Compact(r.NotCompared)
}

func (r *result) notComparedByReason() [][]notCompared {
	var groups [][]notCompared
	for i, c := range r.NotCompared {
		if i == 0 || c.Reason != r.NotCompared[i-1].Reason {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
	}
	return groups
}

func (r *review) addEntryNotCompared(t *topTarget, reason string) {
	r.addNotCompared(r.sides[t.at.side], t.at.Pos, t.label, reason)
}
