package lint

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/pillar"
)

// mineCall matches a call of mine.get up to the end of its line.
var mineCall = regexp.MustCompile(`(\bmine\.get\b.*)`)

// checkRelease reports where a master would refuse a secret to a node like the profile, and returns the places of the errors.
func (n *node) checkRelease(ctx context.Context) map[diag.Pos]bool {
	refused := map[diag.Pos]bool{}
	risks, _ := pillar.Risks(ctx, n.Tree, n.Grains, n.cache) // compiling the pillar has reported it
	for _, risk := range risks {
		f := untrustedGrain.at(risk.Pos, "a node writes its own %s, and this chooses by it among what holds secrets; the master refuses a secret that is chosen so", risk.By)
		if risk.By == "" {
			f = needsVouching.at(risk.Pos, "this selects secrets by ID, so a node fails until its ID is vouched for")
		} else if risk.Certain {
			f.Severity, refused[risk.Pos] = Error, true
		}
		n.found.add(f, "")
	}
	if len(refused) > 0 || n.pillarBroken {
		return refused
	}
	keys := pillar.Keys{Trust: new(pillar.FullTrust(n.Grains))}
	_, err := keys.Compile(ctx, n.Tree, n.Grains, n.Set, n.cache)
	for _, problem := range diag.From(err) {
		if problem.Class.Kind == diag.UntrustedSecret {
			f := untrustedGrain.at(problem.Pos, "the master would refuse the secret %s, which a node's own grain selects", problem.Class.Subject)
			f.Severity = Error
			n.found.add(f, n.Name)
		}
	}
	return refused
}

// checkMine finds the calls of mine.get in a tree whose pillar publishes nothing.
func (l *linter) checkMine() {
	publishes := func(text string) bool { return strings.Contains(text, "mine_functions") }
	for _, file := range l.files.files {
		if file.inPillar && publishes(file.text()) {
			return
		}
	}
	if slices.ContainsFunc(l.Set, publishes) {
		return
	}
	for _, origin := range slices.Sorted(maps.Keys(l.templates)) {
		inTags(l.files.files[origin], mineCall, func(pos diag.Pos, call string) {
			if !strings.Contains(call, nodefacts.MineFunction) {
				l.found.add(unpublished.at(pos, "mine.get finds no node here, as no pillar file has mine_functions"), "")
			}
		})
	}
}
