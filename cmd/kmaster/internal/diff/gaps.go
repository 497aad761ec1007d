package diff

import (
	"cmp"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/shellquote"
)

// gap is something that has changed, and was compared on no profile or node.
type gap struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Target string `json:"target,omitempty"` // of a top file's entry
	Reason string `json:"reason"`
}

func (g gap) String() string {
	where := diag.Pos{File: g.File, Line: g.Line}.String()
	if g.Target != "" {
		return where + ", the target " + shellquote.Quote(g.Target)
	}
	return where
}

// leaveOut records a gap at a place of one side.
func (r *review) leaveOut(v *version, pos diag.Pos, target, reason string) {
	pos = v.locate(diag.Problem{Pos: pos}).Pos
	r.NotCompared = append(r.NotCompared, gap{pos.File, pos.Line, target, reason})
}

// remedy says how to get a change compared.
func (r *result) remedy() string {
	if r.noun == "node" {
		return " To compare it, export nodes that it applies to, or turn it on with --set."
	}
	return " To compare it, give nodes that it applies to with --inventory or --matrix, or turn it on with --set."
}

func (r *result) sortGaps() {
	slices.SortFunc(r.NotCompared, func(a, b gap) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Target, b.Target))
	})
	r.NotCompared = slices.Compact(r.NotCompared)
}

func (r *result) gapsByReason() [][]gap {
	var groups [][]gap
	for i, g := range r.NotCompared {
		if i == 0 || g.Reason != r.NotCompared[i-1].Reason {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], g)
	}
	return groups
}
