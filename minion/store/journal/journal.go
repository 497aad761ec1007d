// Package journal records on disk what a run still has to do, so that a crash or a failure does not lose it,
// which files hold secrets, so that no later diff shows one, and what applies of named SLS have set.
//
// The file is a durable.Log: a header with the format's version, then records in the order they were made.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"kmaster/internal/base/durable"
	"kmaster/minion/store"
)

// Reactor names a state that reacts to changes.
type Reactor struct {
	Module string `json:"module"`
	ID     string `json:"id"`
	Name   string `json:"name"`
	Listen bool   `json:"listen,omitempty"` // it reacts at the end of the run
}

// PendingReaction is a reaction that a change calls for.
type PendingReaction struct {
	Reactor Reactor `json:"reactor"`
	Cause   string  `json:"cause"` // the ID of the state that changed
}

// record is a line of the file, and has exactly one field set.
type record struct {
	Version   int              `json:"version,omitempty"`
	Add       *PendingReaction `json:"owe,omitempty"`
	Withdraw  *PendingReaction `json:"withdraw,omitempty"`
	Clear     *Reactor         `json:"paid,omitempty"`
	Boot      *pendingBoot     `json:"boot,omitempty"`
	Temporary []string         `json:"temporary,omitempty"`
	Secret    string           `json:"secret,omitempty"` // a file that holds one
	Plain     string           `json:"plain,omitempty"`  // a file that no longer does

	Changes      []Change  `json:"changes,omitempty"`     // all that a rewritten file has
	LastChange   int       `json:"last_change,omitempty"` // the newest of their runs
	Change       *Change   `json:"change,omitempty"`
	Unchanged    *State    `json:"unchanged,omitempty"`
	Delivered    *Delivery `json:"heard,omitempty"`
	AllDelivered bool      `json:"all_heard,omitempty"`

	Hotfixes *[]Hotfix `json:"hotfixes,omitempty"`
	Setting  *Setting  `json:"setting,omitempty"`
	Applied  *Applied  `json:"applied,omitempty"`
}

// Journal is the record of one minion. Its holder must have the run lock.
type Journal struct {
	path      string
	pending   map[Reactor]map[string]int // each cause, with its place in the order in which they were added
	added     int
	reactors  []Reactor // in the order of their first pending reactions
	boots     map[Reactor]string
	temporary []string
	secrets   map[string]bool

	undecoded  []byte // the record with Changes, which most runs need not look at
	changes    map[State]Change
	lastChange int
	delivered  map[Watch]int
	lastRun    int

	hotfixes []Hotfix
	applied  Applied

	log       *durable.Log // nil until something is written
	unwritten []record
	grown     bool // the file has records that compact would leave out
}

// Read loads the journal at path, and writes nothing.
func Read(path string) (*Journal, error) {
	j := &Journal{
		path: path, pending: map[Reactor]map[string]int{}, boots: map[Reactor]string{},
		secrets: map[string]bool{}, changes: map[State]Change{}, delivered: map[Watch]int{},
	}
	_, body, err := store.ReadLog(store.Journal, path)
	damaged := store.Damage(err)
	if err != nil && damaged == nil {
		return nil, err
	}
	for line := range bytes.Lines(body) {
		if bytes.HasPrefix(line, []byte(`{"changes":`)) {
			j.undecoded = line
		} else if r := (record{}); json.Unmarshal(line, &r) == nil {
			j.replay(r)
		}
	}
	if damaged != nil {
		return nil, j.damaged(damaged.Cause)
	}
	return j, nil
}

// damaged names the reactions that can still be read, since removing the file drops those too.
func (j *Journal) damaged(cause error) error {
	const enough = 10
	var known []string
	for _, reactor := range j.reactors {
		if len(j.pending[reactor]) > 0 && len(known) < enough {
			known = append(known, reactor.ID+" ("+reactor.Module+")")
		}
	}
	among := ""
	if len(known) > 0 {
		among = ", among them " + strings.Join(known, ", ")
	}
	return fmt.Errorf("%s is damaged (%w), so the node does not know all the reactions that it owes%s; "+
		"restart any service whose files the last runs changed, remove the file, and apply the whole top file", j.path, cause, among)
}

func (j *Journal) replay(r record) {
	switch {
	case r.Add != nil && !j.isPending(*r.Add):
		reactor := r.Add.Reactor
		if j.pending[reactor] == nil {
			j.pending[reactor], j.reactors = map[string]int{}, append(j.reactors, reactor)
		}
		j.added++
		j.pending[reactor][r.Add.Cause] = j.added
		delete(j.boots, reactor)
	case r.Boot != nil:
		j.boots[r.Boot.Reactor] = r.Boot.ID
	case r.Withdraw != nil:
		delete(j.pending[r.Withdraw.Reactor], r.Withdraw.Cause)
	case r.Clear != nil:
		clear(j.pending[*r.Clear])
	case r.Secret != "":
		j.secrets[r.Secret] = true
	case r.Plain != "":
		delete(j.secrets, r.Plain)
	default:
		j.replayBacklog(r)
		j.replayHotfixes(r)
	}
	j.temporary = append(j.temporary, r.Temporary...)
}

func (j *Journal) isPending(reaction PendingReaction) bool {
	return j.pending[reaction.Reactor][reaction.Cause] > 0
}

func (j *Journal) add(r record) {
	j.replay(r)
	j.unwritten = append(j.unwritten, r)
}

// PendingReactions lists the pending reactions, each reactor's in the order in which they were added.
func (j *Journal) PendingReactions() []PendingReaction {
	var reactions []PendingReaction
	for _, reactor := range j.reactors {
		causes := j.pending[reactor]
		for _, cause := range slices.SortedFunc(maps.Keys(causes), func(a, b string) int { return causes[a] - causes[b] }) {
			reactions = append(reactions, PendingReaction{reactor, cause})
		}
	}
	return reactions
}

// AddPending records a pending reaction, and reports whether it is new. It is durable after the next Sync.
func (j *Journal) AddPending(reaction PendingReaction) bool {
	if j.isPending(reaction) {
		return false
	}
	j.add(record{Add: &reaction})
	return true
}

// Withdraw cancels a pending reaction whose change did not happen.
func (j *Journal) Withdraw(reaction PendingReaction) { j.add(record{Withdraw: &reaction}) }

// ClearPending clears all pending reactions of a reactor. It writes at once, so that a minion killed later does not react again.
func (j *Journal) ClearPending(reactor Reactor) error {
	if len(j.pending[reactor]) == 0 {
		return nil
	}
	j.add(record{Clear: &reactor})
	return j.write()
}

// NoteTemporary records files that are about to be made under a temporary name.
func (j *Journal) NoteTemporary(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	j.add(record{Temporary: paths})
	return j.write()
}

// RemoveTemporaries deletes the temporary files of a run that died.
func (j *Journal) RemoveTemporaries() error {
	if len(j.temporary) == 0 {
		return nil
	}
	for _, path := range j.temporary {
		_ = os.Remove(path) // most were renamed into place, and one that is stuck must not stop every run
	}
	j.temporary = nil
	return durable.WriteLog(j.path, j.compact())
}

// Sync makes every record durable.
func (j *Journal) Sync() error {
	if err := j.write(); err != nil || j.log == nil {
		return err
	}
	return j.log.Sync()
}

// Close leaves on disk only what still holds. A run that recorded nothing writes nothing.
func (j *Journal) Close() (err error) {
	if j.log != nil {
		err = j.log.Close()
	}
	stale := j.grown || len(j.unwritten) > 0
	j.log, j.unwritten, j.grown = nil, nil, false
	if stale {
		j.temporary = nil
		err = errors.Join(err, durable.WriteLog(j.path, j.compact()))
	}
	return err
}

func (j *Journal) write() (err error) {
	if j.log != nil && slices.ContainsFunc(j.unwritten, func(r record) bool { return r.Boot != nil }) { // the header may have to change
		err, j.log = j.log.Close(), nil
	}
	switch {
	case err != nil:
	case len(j.unwritten) == 0:
		return nil
	case j.log == nil: // starting from a rewritten file, nothing is ever appended to a torn line
		j.log, err = durable.CreateLog(j.path, j.compact())
		j.grown = len(j.temporary) > 0
	default:
		j.grown = true
		if err = j.log.Append(encode(j.unwritten)); err != nil {
			err, j.log = errors.Join(err, j.log.Close()), nil
		}
	}
	if err == nil {
		j.unwritten = j.unwritten[:0]
	}
	return err
}

// compact returns the shortest file that says what the journal does.
func (j *Journal) compact() []byte {
	records, boots := []record{{Version: 1}}, j.bootRecords()
	if len(boots) > 0 { // a reader of version 1 would drop them, and the node would then reboot once too often
		records[0].Version = store.Journal.Version()
	}
	for _, reaction := range j.PendingReactions() {
		records = append(records, record{Add: &reaction})
	}
	records = append(records, boots...)
	for _, path := range j.Secrets() {
		records = append(records, record{Secret: path})
	}
	if j.undecoded == nil && len(j.changes) > 0 {
		records = append(records, record{Changes: j.Changes()})
	}
	if run := j.LastChange(); run > 0 {
		records = append(records, record{LastChange: run})
	}
	for _, delivery := range j.deliveries() {
		records = append(records, record{Delivered: &delivery})
	}
	if len(j.hotfixes) > 0 {
		records = append(records, record{Hotfixes: &j.hotfixes})
	}
	if j.applied != (Applied{}) {
		records = append(records, record{Applied: &j.applied})
	}
	if len(j.temporary) > 0 {
		records = append(records, record{Temporary: j.temporary})
	}
	return append(encode(records), j.undecoded...)
}

func encode(records []record) []byte {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, r := range records {
		_ = encoder.Encode(r) // strings into a buffer cannot fail
	}
	return lines.Bytes()
}
