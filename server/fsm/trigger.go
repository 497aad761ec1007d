package fsm

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// TriggerUser is the user of the workflows that triggers start.
const TriggerUser = "kmaster:trigger"

const (
	// removedTriggerLife is how long a removed trigger shows what became of its last occurrences.
	removedTriggerLife = 24 * time.Hour
	maxRemovedTriggers = 100
	maxEndedSchedules  = 100
)

// triggers are those of the fleet default, and some that have left it.
type triggers struct {
	byName   map[string]*trigger
	names    []string // sorted
	revision *string  // whose triggers they are, once a command has looked
}

// trigger is changed in place, so readers get copies.
type trigger struct {
	*storepb.TriggerState                  // without Taken
	taken                 map[string]int32 // by node
	waitingBytes          int
	selects               func(*storepb.Node) bool // nil until an event needs it
}

func (t *trigger) spec() *pb.TriggerSpec { return t.Trigger.Spec }

func (ts *triggers) put(t *trigger) {
	if ts.byName == nil {
		ts.byName = map[string]*trigger{}
	}
	ts.byName[t.spec().Name] = t
	ts.names = sortedKeys(ts.byName)
}

// followFleetDefault puts the triggers of the fleet default in force, in the command that moves it.
func (c *change) followFleetDefault() {
	ts, revision := &c.triggers, c.fleetDefault.GetRevision()
	if ts.revision != nil && *ts.revision == revision {
		return
	}
	ts.revision = &revision
	specs := c.revisions[revision].GetTriggers()
	for _, spec := range specs {
		c.enforceTrigger(spec)
	}
	for _, name := range ts.names {
		stays := slices.ContainsFunc(specs, func(spec *pb.TriggerSpec) bool { return spec.Name == name })
		if t := ts.byName[name]; !stays && t.Trigger.Removed == nil {
			c.removeTrigger(t)
		}
	}
}

// enforceTrigger keeps a trigger's history, and its stop, for as long as it keeps its name.
func (c *change) enforceTrigger(spec *pb.TriggerSpec) {
	t := c.triggers.byName[spec.Name]
	if t == nil {
		t = &trigger{TriggerState: &storepb.TriggerState{Trigger: &pb.Trigger{Spec: spec, Since: c.now}, Through: c.now}, taken: map[string]int32{}}
		c.triggers.put(t)
	}
	old := t.spec()
	if t.Trigger.Removed == nil && proto.Equal(old, spec) {
		return
	}
	if t.Trigger.Removed != nil || old.Cron != spec.Cron || old.Timezone != spec.Timezone || old.Event != spec.Event {
		c.endSchedule(t)
		t.Trigger.Since, t.Through, t.Unlisted = c.now, c.now, false
	}
	t.Trigger.Spec, t.Trigger.Removed, t.selects = spec, nil, nil
	t.Turn++
	t.skipWaiting(SkipChanged, func(e *pb.Event) bool { return !c.triggerTakes(t, e) })
}

func (c *change) removeTrigger(t *trigger) {
	c.endSchedule(t)
	t.Trigger.Removed = c.now
	t.Turn++
	if t.Unlisted = len(t.Waiting) == 0 && t.openRun() == nil; t.Unlisted && len(t.Ended) == 0 {
		c.forgetTrigger(t)
	}
	t.skipWaiting(SkipChanged, func(*pb.Event) bool { return true })
}

// endSchedule leaves it to the leader to count the times that were due, since masters may differ in their time zone data.
func (c *change) endSchedule(t *trigger) {
	if t.spec().Cron != "" && t.Trigger.Removed == nil && len(t.Ended) < maxEndedSchedules {
		t.Ended = append(t.Ended, &storepb.EndedSchedule{Spec: t.spec(), Through: t.Through, Until: c.now})
	}
}

func (c *change) skipEndedSchedule(t *trigger, skip *pb.TriggerSkip) {
	if len(t.Ended) == 0 {
		return
	}
	t.Ended = t.Ended[1:]
	t.Turn++
	if skip.Count > 0 {
		t.Unlisted = false
		t.noteSkip(skip)
	}
	if t.Unlisted && len(t.Ended) == 0 {
		c.forgetTrigger(t)
	}
}

func (c *change) forgetTrigger(t *trigger) {
	delete(c.triggers.byName, t.spec().Name)
	c.triggers.names = sortedKeys(c.triggers.byName)
}

// advanceTriggers follows each command.
func (c *change) advanceTriggers() {
	if c.version < 2 {
		return
	}
	c.followFleetDefault()
	removed := 0
	for _, name := range c.triggers.names {
		t := c.triggers.byName[name]
		c.noteEndOfRun(t)
		if at := t.Trigger.Removed; at != nil && t.openRun() == nil {
			removed++
			if removed > maxRemovedTriggers || c.now.AsTime().Sub(at.AsTime()) > removedTriggerLife {
				c.forgetTrigger(t)
			}
		}
	}
}

// copyState shares only the waiting events and the ended schedules, which never change.
func (t *trigger) copyState(waiting []*storepb.WaitingEvent) *storepb.TriggerState {
	state := &storepb.TriggerState{Trigger: proto.CloneOf(t.Trigger), Turn: t.Turn, Through: t.Through, CountedFrom: t.CountedFrom, Resumed: t.Resumed}
	state.Waiting, state.Ended, state.Unlisted = slices.Clone(waiting), slices.Clone(t.Ended), t.Unlisted
	return state
}

func (ts *triggers) save(add func(*storepb.Record)) {
	for _, name := range ts.names {
		t := ts.byName[name]
		state := t.copyState(t.Waiting)
		for _, node := range sortedKeys(t.taken) {
			state.Taken = append(state.Taken, &storepb.NodeCount{Node: node, Count: t.taken[node]})
		}
		add(&storepb.Record{Item: &storepb.Record_Trigger{Trigger: state}})
	}
}

func (ts *triggers) restore(state *storepb.TriggerState) {
	t := &trigger{TriggerState: state, taken: map[string]int32{}}
	for _, count := range state.Taken {
		t.taken[count.Node] = count.Count
	}
	for _, waiting := range state.Waiting {
		t.waitingBytes += proto.Size(waiting)
	}
	state.Taken = nil
	ts.put(t)
}

// Triggers lists the triggers by name, each with only the first of its waiting events, and returns the fleet default.
func (s *State) Triggers() (states []*storepb.TriggerState, source *storepb.Desired) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, name := range s.triggers.names {
		t := s.triggers.byName[name]
		state := t.copyState(t.Waiting[:min(len(t.Waiting), 1)])
		state.Trigger.Waiting = int32(len(t.Waiting))
		states = append(states, state)
	}
	return states, s.fleetDefault
}
