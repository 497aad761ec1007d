package lint

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/nodefacts"
)

// mineCall matches a call of mine.get up to the end of its line.
var mineCall = regexp.MustCompile(`(\bmine\.get\b.*)`)

// mineSend matches what publishes from a state or a workflow.
var mineSend = regexp.MustCompile(`\bmine\.send\b|(?s)\bmine\.update\b.*\bmine_functions\b`)

// checkMine finds the calls of mine.get in a tree that publishes nothing.
func (l *linter) checkMine() {
	publishes := func(text string) bool { return strings.Contains(text, "mine_functions") }
	for _, file := range l.files.files {
		if file.inPillar && publishes(file.text()) || !file.inPillar && mineSend.MatchString(file.text()) {
			return
		}
	}
	if slices.ContainsFunc(l.Set, publishes) {
		return
	}
	for _, origin := range slices.Sorted(maps.Keys(l.templates)) {
		inTags(l.files.files[origin], mineCall, func(pos diag.Pos, call string) {
			if !strings.Contains(call, nodefacts.MineFunction) && !strings.Contains(call, nodefacts.RemovedFunction) {
				l.found.add(unpublished.at(pos, "mine.get finds no node here, as no pillar file has mine_functions"), "")
			}
		})
	}
}
