package fsm

import (
	"maps"
	"slices"
	"sort"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/event"
	storepb "kmaster/proto/kmaster/store/v1"
)

// Built-in events and those that nodes send each have their own room, so that neither pushes out the other.
// docs/events.md states these figures.
const (
	maxBuiltinEvents = 50_000
	maxSentBytes     = 8 << 20
	// newestSentBytes of them are never pruned, whoever has sent them, so that a reader who keeps up gets every event.
	newestSentBytes = 1 << 20
	// eventOverhead is what an event counts as beyond its encoding.
	eventOverhead = 128
)

// eventLog is the feed. Readers keep a slice of its events, so that is appended to or replaced, never changed.
type eventLog struct {
	events        []loggedEvent // oldest first
	lastCursor    uint64
	prunedBuiltin uint64                            // the cursor of the newest that was pruned
	prunedSent    uint64                            // likewise, of those that prunedTags leaves out
	prunedTags    map[string]uint64                 // likewise, by tagGroup
	conditions    map[string]*storepb.NodeCondition // of the nodes that have had an event about theirs

	builtinCount int
	sentBytes    int
	requests     map[sentRequest]bool // of the sent events that are kept
}

type loggedEvent struct {
	cursor uint64
	packed []byte // a StoredEvent, in a fraction of the message's memory
	sentRequest
}

// sentRequest identifies an event that a node has sent. It is zero for a built-in one.
type sentRequest struct {
	sender  string
	request uint64
}

func newEventLog() eventLog {
	return eventLog{prunedTags: map[string]uint64{}, conditions: map[string]*storepb.NodeCondition{}, requests: map[sentRequest]bool{}}
}

func (e loggedEvent) size() int { return len(e.packed) + eventOverhead }

func (e loggedEvent) unpack() *storepb.StoredEvent {
	stored := &storepb.StoredEvent{}
	_ = proto.Unmarshal(e.packed, stored) // append has made it, or restore has read it once
	return stored
}

// append gives an event its cursor.
func (l *eventLog) append(stored *storepb.StoredEvent) {
	l.lastCursor++
	stored.Event.Cursor = l.lastCursor
	// Only bad UTF-8 could make it fail, and an event's texts come from commands, which were encoded once.
	packed, _ := proto.MarshalOptions{Deterministic: true}.Marshal(stored)
	l.push(stored, packed)
	// Pruning copies the log, so it makes room for many events at once.
	if l.builtinCount > maxBuiltinEvents+maxBuiltinEvents/10 {
		l.pruneBuiltin(maxBuiltinEvents)
	}
	if l.sentBytes > maxSentBytes {
		l.pruneSent(maxSentBytes - maxSentBytes/8)
	}
}

func (l *eventLog) push(stored *storepb.StoredEvent, packed []byte) {
	logged := loggedEvent{cursor: stored.Event.GetCursor(), packed: packed}
	if event.IsBuiltin(stored.Event.GetType()) {
		l.builtinCount++
	} else {
		logged.sentRequest = sentRequest{stored.Event.GetNode(), stored.Request}
		l.sentBytes += logged.size()
		l.requests[logged.sentRequest] = true
	}
	l.events = append(l.events, logged)
}

func (l *eventLog) pruneBuiltin(keep int) {
	l.events = slices.DeleteFunc(slices.Clone(l.events), func(e loggedEvent) bool {
		if e.sender != "" || l.builtinCount <= keep {
			return false
		}
		l.builtinCount--
		l.prunedBuiltin = max(l.prunedBuiltin, e.cursor)
		return true
	})
}

// pruneSent drops the oldest events of the nodes that hold the most, so that a node within its share loses none.
func (l *eventLog) pruneSent(keepBytes int) {
	held, newest := map[string]int{}, 0
	var firstOfNewest uint64
	for _, e := range slices.Backward(l.events) {
		switch {
		case e.sender == "":
		case newest < newestSentBytes:
			newest, firstOfNewest = newest+e.size(), e.cursor
		default:
			held[e.sender] += e.size()
		}
	}
	share := largestShare(slices.Collect(maps.Values(held)), keepBytes-newest)
	l.events = slices.DeleteFunc(slices.Clone(l.events), func(e loggedEvent) bool {
		if e.cursor >= firstOfNewest || held[e.sender] <= share || l.sentBytes <= keepBytes {
			return false
		}
		held[e.sender] -= e.size()
		l.sentBytes -= e.size()
		delete(l.requests, e.sentRequest)
		group := tagGroup(e.unpack().Event.GetType())
		l.prunedTags[group] = max(l.prunedTags[group], e.cursor)
		return true
	})
	l.limitPrunedTags()
}

// largestShare returns the most that each may keep of its amount, if all must fit in a total.
func largestShare(amounts []int, total int) int {
	return sort.Search(total, func(share int) bool {
		sum := 0
		for _, amount := range amounts {
			sum += min(amount, share+1)
		}
		return sum > total
	})
}

// save adds nothing for an empty log, as that of cluster version 1 is.
func (l *eventLog) save(add func(*storepb.Record)) {
	if l.lastCursor == 0 {
		return
	}
	saved := &storepb.EventLog{LastCursor: l.lastCursor, PrunedBuiltin: l.prunedBuiltin, PrunedSent: l.prunedSent}
	for _, e := range l.events {
		saved.Events = append(saved.Events, e.packed)
	}
	for _, node := range sortedKeys(l.conditions) {
		saved.Conditions = append(saved.Conditions, l.conditions[node])
	}
	for _, tag := range sortedKeys(l.prunedTags) {
		saved.PrunedTags = append(saved.PrunedTags, &storepb.PrunedTag{Tag: tag, Cursor: l.prunedTags[tag]})
	}
	add(&storepb.Record{Item: &storepb.Record_Events{Events: saved}})
}

func (l *eventLog) restore(saved *storepb.EventLog) error {
	l.lastCursor, l.prunedBuiltin, l.prunedSent = saved.LastCursor, saved.PrunedBuiltin, saved.PrunedSent
	for _, packed := range saved.Events {
		stored := &storepb.StoredEvent{}
		if err := decodeWhole(packed, stored); err != nil {
			return err
		}
		l.push(stored, packed)
	}
	for _, pruned := range saved.PrunedTags {
		l.prunedTags[pruned.Tag] = pruned.Cursor
	}
	for _, condition := range saved.Conditions {
		l.conditions[condition.Node] = condition
	}
	return nil
}
