package fsm

import (
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/event"
	pb "kmaster/proto/kmaster/v1"
)

// The feed remembers which tags it has pruned, so that a noisy node does not end the cursors of readers of other tags.
const maxPrunedTags = 1000

// tagGroup cuts a tag after its second slash, since IDs tend to follow there, as in salt/state_result/JOB.
func tagGroup(tag string) string {
	if parts := strings.SplitAfterN(tag, "/", 3); len(parts) == 3 {
		return parts[0] + parts[1]
	}
	return tag
}

func mayMatchGroup(glob, group string) bool {
	if !strings.HasSuffix(group, "/") {
		return event.Matches(glob, &pb.Event{Type: group})
	}
	literal := glob[:strings.IndexAny(glob+"*", "*?[")]
	return strings.HasPrefix(literal, group) || literal != glob && strings.HasPrefix(group, literal)
}

// limitPrunedTags forgets the oldest, which then count as any tag.
func (l *eventLog) limitPrunedTags() {
	if excess := len(l.prunedTags) - maxPrunedTags; excess > 0 {
		l.prunedSent = max(l.prunedSent, slices.Sorted(maps.Values(l.prunedTags))[excess-1])
		maps.DeleteFunc(l.prunedTags, func(_ string, cursor uint64) bool { return cursor <= l.prunedSent })
	}
}

// mayHavePruned reports whether an event after a cursor may be missing that one of the globs matches. No glob stands for all.
func (l *eventLog) mayHavePruned(cursor uint64, globs []string) bool {
	wants := func(mayMatch func(string) bool) bool { return len(globs) == 0 || slices.ContainsFunc(globs, mayMatch) }
	for group, pruned := range l.prunedTags {
		if cursor < pruned && wants(func(glob string) bool { return mayMatchGroup(glob, group) }) {
			return true
		}
	}
	return cursor < l.prunedBuiltin && wants(event.MayMatchBuiltin) || cursor < l.prunedSent && wants(event.MayMatchSent)
}
