package compare

import (
	"context"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/minion/preview"
)

// Source returns the change to a Python file of the tree, which every profile gets. A side that lacks the file is nil.
func Source(path string, before, after *string, profiles []string) (change Change, differs bool) {
	change = Change{Profiles: profiles, ID: path, Function: "python", Name: path, Kind: Modified, Triggers: []string{}, Files: []string{}}
	switch {
	case before == nil:
		change.Kind, before = Added, new("")
	case after == nil:
		change.Kind, after = Removed, new("")
	}
	change.Diff = hunks(*before, *after)
	return change, change.Kind != Modified || change.Diff != ""
}

// needsOnlyPython reports whether a compile failed for no other cause than that Python does not run.
func needsOnlyPython(err error) bool {
	return err != nil && !slices.ContainsFunc(diag.From(err), func(p diag.Problem) bool { return !preview.NeedsPython(p) })
}

// compileWithoutPython compiles the SLS files that do not depend on Python.
func compileWithoutPython(ctx context.Context, renderer *render.Renderer, names []string) (c compiled, err error) {
	salvaged := sls.Salvage(ctx, renderer, names)
	c = compiled{renderer: renderer, chunks: salvaged.Chunks, leftOut: salvaged.Broken}
	var others diag.List
	for _, problem := range salvaged.Problems {
		if preview.NeedsPython(problem) {
			c.unknown = append(c.unknown, problem)
		} else if problem.Class.Kind != diag.MissingRequisite {
			others = append(others, problem)
		}
	}
	return c, others.Err()
}

// leaveOut drops the states of the SLS files that the other side could not compile, or they would count as added or removed.
func (c *compiled) leaveOut(names []string) {
	if len(names) > 0 {
		c.leftOut = append(slices.Clone(c.leftOut), names...)
		c.chunks = slices.DeleteFunc(slices.Clone(c.chunks), func(chunk *sls.Chunk) bool { return slices.Contains(names, chunk.SLS) })
	}
}

// excuse drops the faults of requisites that may name a state which was left out.
func (c compiled) excuse(node preview.Node) preview.Node {
	if len(c.leftOut) > 0 {
		for i := range node.States {
			node.States[i].Faults = slices.DeleteFunc(node.States[i].Faults, func(p diag.Problem) bool { return p.Class.Kind == diag.MissingRequisite })
		}
	}
	return node
}

// warnOfPython names a place from which on a file is unknown. The call's arguments are left out, as they may be secret.
func (d *differ) warnOfPython(side Side, problem diag.Problem) {
	d.warn(side, diag.At(problem.Pos, "only a node runs Python").Of(diag.Unanswered, problem.Class.Subject), "")
}
