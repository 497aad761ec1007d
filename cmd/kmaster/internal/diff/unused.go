package diff

import (
	"io"
	"slices"
	"sync"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/tree"
)

// unusedFiles returns the edited files that no comparison has opened.
func (r *review) unusedFiles() []fileEdit {
	var found []fileEdit
	for _, e := range r.edits {
		if !r.sides[e.side()].opened.has(e.current()) {
			found = append(found, e)
		}
	}
	return found
}

// location is a line on one side.
type location struct {
	side int
	diag.Pos
}

// skippedBranches returns the branches of rendered templates that only one side has, and that have not run.
func (r *review) skippedBranches() []location {
	ran := r.branchesRun()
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
	var found []location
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
			for _, line := range changedAndNotRun(branches[i][side], other, ran[e[side].Origin]) {
				found = append(found, location{side, diag.Pos{File: e[side].Origin, Line: line}})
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

// changedAndNotRun returns the lines of the outermost branches that have changed and not run.
func changedAndNotRun(branches []jinja.Branch, unchanged, ran map[jinja.BranchKey]bool) []int {
	var lines []int
	for _, b := range branches {
		switch {
		case unchanged[b.Key]:
		case ran[b.Key]:
			lines = append(lines, changedAndNotRun(b.Inner, unchanged, ran)...)
		default:
			lines = append(lines, b.Line)
		}
	}
	return lines
}

func (r *review) reportUnused() {
	for _, e := range r.unusedFiles() {
		reason := "No " + r.noun + " uses this file."
		if isSLS(e.current()) {
			reason = "No " + r.noun + " gets this SLS from a top file or an include."
		}
		r.addNotCompared(r.sides[e.side()], diag.Pos{File: e.current().Origin}, "", reason+r.howToCompare())
	}
	for _, at := range r.skippedBranches() {
		r.addNotCompared(r.sides[at.side], at.Pos, "", "No "+r.noun+" takes this branch of the template."+r.howToCompare())
	}
}

// reportSkippedTopBranches names the branches of the top files that no profile takes, if a change to the pillar or to a
// template has shown no effect. The change may be for the nodes that take them.
func (r *review) reportSkippedTopBranches(facts []subjectFacts) {
	shared := slices.ContainsFunc(r.edits, func(e fileEdit) bool { return !isSLS(e.current()) }) ||
		slices.ContainsFunc(facts, func(f subjectFacts) bool { return pillarChange(f) != "" })
	if !shared || len(r.Changes)+len(r.NotCompared) > 0 {
		return
	}
	ran := r.coverage.Ran()
	for _, file := range r.sides[1].topFiles() {
		for _, line := range changedAndNotRun(branchesOf(file), nil, ran[file.Origin]) {
			r.addNotCompared(r.sides[1], diag.Pos{File: file.Origin, Line: line}, "",
				"No profile takes this branch of the top file, and the change may reach the nodes that do."+r.howToCompare())
		}
	}
}

// openedFiles has the origins of the files that a comparison has opened.
type openedFiles struct{ origins sync.Map }

func (r *openedFiles) record(t *tree.Tree) *tree.Tree {
	note := func(file tree.File) tree.File {
		open := file.Open
		file.Open = func() (io.ReadCloser, error) {
			r.origins.Store(file.Origin, true)
			return open()
		}
		return file
	}
	watched := *t
	watched.States, watched.Pillar = tree.Mapped(t.States, note), tree.Mapped(t.Pillar, note)
	return &watched
}

func (r *openedFiles) has(file tree.File) bool {
	_, found := r.origins.Load(file.Origin)
	return found
}
