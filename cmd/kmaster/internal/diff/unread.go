package diff

import (
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/tree"
)

// unread returns the edited files that no comparison has opened.
func (r *review) unread() []fileEdit {
	var found []fileEdit
	for _, e := range r.edits {
		if !r.sides[e.side()].reads.has(e.current()) {
			found = append(found, e)
		}
	}
	return found
}

// place is a line on one side.
type place struct {
	side int
	diag.Pos
}

// untaken returns the branches of rendered templates that only one side has, and that have not run.
func (r *review) untaken() []place {
	ran := r.coverage.Ran()
	branches := make([][2][]jinja.Branch, len(r.edits))
	known := [2]map[jinja.BranchKey]bool{{}, {}} // of added and removed files, which may have been renamed
	for i, e := range r.edits {
		for side, file := range e {
			if file != nil && ran[file.Origin] != nil {
				branches[i][side] = branchesOf(*file)
			}
			if e[1-side] == nil {
				addKeys(known[side], branches[i][side])
			}
		}
	}
	var found []place
	for i, e := range r.edits {
		// An edited branch is on both sides, and HEAD's lines are those to look at.
		for side, before := 1, len(found); side >= 0 && len(found) == before; side-- {
			if e[side] == nil {
				continue
			}
			other := known[1-side]
			if e[1-side] != nil {
				other = addKeys(map[jinja.BranchKey]bool{}, branches[i][1-side])
			}
			for _, line := range passedBy(branches[i][side], other, ran[e[side].Origin]) {
				found = append(found, place{side, diag.Pos{File: e[side].Origin, Line: line}})
			}
		}
	}
	return found
}

// branchesOf returns none for a file that is no template on this side.
func branchesOf(file tree.File) []jinja.Branch {
	text, err := file.Text()
	if err != nil {
		return nil
	}
	template, err := jinja.Parse(file.Origin, text)
	if err != nil {
		return nil
	}
	return template.Branches()
}

func addKeys(keys map[jinja.BranchKey]bool, branches []jinja.Branch) map[jinja.BranchKey]bool {
	for _, b := range branches {
		keys[b.Key] = true
		addKeys(keys, b.Inner)
	}
	return keys
}

// passedBy returns the lines of the outermost branches that have changed and not run.
func passedBy(branches []jinja.Branch, unchanged, ran map[jinja.BranchKey]bool) []int {
	var lines []int
	for _, b := range branches {
		switch {
		case unchanged[b.Key]:
		case ran[b.Key]:
			lines = append(lines, passedBy(b.Inner, unchanged, ran)...)
		default:
			lines = append(lines, b.Line)
		}
	}
	return lines
}

func (r *review) nameUnread() {
	for _, e := range r.unread() {
		reason := "No " + r.noun + " uses this file."
		if isSLS(e.current()) {
			reason = "No " + r.noun + " gets this SLS from a top file or an include."
		}
		r.leaveOut(r.sides[e.side()], diag.Pos{File: e.current().Origin}, "", reason+r.remedy())
	}
	for _, at := range r.untaken() {
		r.leaveOut(r.sides[at.side], at.Pos, "", "No "+r.noun+" takes this branch of the template."+r.remedy())
	}
}

// nameHiddenEntries names the branches of the top files that no profile takes, if a change to the pillar or to a
// template has shown no effect. What those branches select may be what it is for.
func (r *review) nameHiddenEntries(views []view) {
	shared := slices.ContainsFunc(r.edits, func(e fileEdit) bool { return !isSLS(e.current()) }) ||
		slices.ContainsFunc(views, func(v view) bool { return pillarChange(v) != "" })
	if !shared || len(r.Changes)+len(r.NotCompared) > 0 {
		return
	}
	ran := r.coverage.Ran()
	for _, file := range r.sides[1].topFiles() {
		for _, line := range passedBy(branchesOf(file), nil, ran[file.Origin]) {
			r.leaveOut(r.sides[1], diag.Pos{File: file.Origin, Line: line}, "",
				"No profile takes this branch of the top file, and the change may reach the nodes that do."+r.remedy())
		}
	}
}
