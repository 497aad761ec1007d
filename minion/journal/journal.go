// Package journal records on disk what a run still has to do, so that a crash or a failure does not lose it,
// and which files hold secrets, so that no later diff shows one.
//
// The file is JSON lines: a header with the format's version, then records in the order they were made.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"kmaster/internal/durable"
)

const formatVersion = 1

// Reactor names a state that reacts to changes.
type Reactor struct {
	Module string `json:"module"`
	ID     string `json:"id"`
	Name   string `json:"name"`
	Listen bool   `json:"listen,omitempty"` // it reacts at the end of the run
}

// Debt is a reaction that a change calls for.
type Debt struct {
	Reactor Reactor `json:"reactor"`
	Cause   string  `json:"cause"` // the ID of the state that changed
}

// record has exactly one field set.
type record struct {
	Version   int      `json:"version,omitempty"`
	Owe       *Debt    `json:"owe,omitempty"`
	Withdraw  *Debt    `json:"withdraw,omitempty"`
	Paid      *Reactor `json:"paid,omitempty"`
	Temporary []string `json:"temporary,omitempty"`
	Secret    string   `json:"secret,omitempty"` // a file that holds one
	Plain     string   `json:"plain,omitempty"`  // a file that no longer does
}

// Journal is the record of one minion. Its holder must have the run lock.
type Journal struct {
	path      string
	owed      map[Reactor]map[string]int // each cause, with its place in the order in which they arose
	arisen    int
	reactors  []Reactor // in the order of their first debts
	temporary []string
	secrets   map[string]bool

	file     *os.File // nil until something is written
	unsent   []record
	unsynced bool
}

// Read loads the journal at path, and writes nothing.
func Read(path string) (*Journal, error) {
	j := &Journal{path: path, owed: map[Reactor]map[string]int{}, secrets: map[string]bool{}}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil
	} else if err != nil {
		return nil, err
	}
	lines := slices.Collect(bytes.Lines(data))
	var header record
	if len(lines) == 0 || json.Unmarshal(lines[0], &header) != nil || header.Version == 0 {
		return nil, fmt.Errorf("%s is damaged; remove it, and restart any service whose files the last run changed", path)
	}
	if err := durable.CheckVersion(path, "kminion", header.Version, formatVersion); err != nil {
		return nil, err
	}
	for _, line := range lines[1:] {
		// A line that a power cut tore was never synced, so nothing that it announces has happened.
		if r := (record{}); json.Unmarshal(line, &r) == nil {
			j.replay(r)
		}
	}
	return j, nil
}

func (j *Journal) replay(r record) {
	switch {
	case r.Owe != nil && !j.owes(*r.Owe):
		reactor := r.Owe.Reactor
		if j.owed[reactor] == nil {
			j.owed[reactor], j.reactors = map[string]int{}, append(j.reactors, reactor)
		}
		j.arisen++
		j.owed[reactor][r.Owe.Cause] = j.arisen
	case r.Withdraw != nil:
		delete(j.owed[r.Withdraw.Reactor], r.Withdraw.Cause)
	case r.Paid != nil:
		clear(j.owed[*r.Paid])
	case r.Secret != "":
		j.secrets[r.Secret] = true
	case r.Plain != "":
		delete(j.secrets, r.Plain)
	}
	j.temporary = append(j.temporary, r.Temporary...)
}

func (j *Journal) owes(debt Debt) bool { return j.owed[debt.Reactor][debt.Cause] > 0 }

func (j *Journal) add(r record) {
	j.replay(r)
	j.unsent = append(j.unsent, r)
}

// Debts lists what is owed.
func (j *Journal) Debts() []Debt {
	var debts []Debt
	for _, reactor := range j.reactors {
		causes := j.owed[reactor]
		for _, cause := range slices.SortedFunc(maps.Keys(causes), func(a, b string) int { return causes[a] - causes[b] }) {
			debts = append(debts, Debt{reactor, cause})
		}
	}
	return debts
}

// Owe records a debt, and reports whether it is new. It is durable after the next Sync.
func (j *Journal) Owe(debt Debt) bool {
	if j.owes(debt) {
		return false
	}
	j.add(record{Owe: &debt})
	return true
}

// Withdraw cancels a debt whose change did not happen.
func (j *Journal) Withdraw(debt Debt) { j.add(record{Withdraw: &debt}) }

// Pay clears all that a reactor is owed. It writes at once, so that a minion killed later does not react again.
func (j *Journal) Pay(reactor Reactor) error {
	if len(j.owed[reactor]) == 0 {
		return nil
	}
	j.add(record{Paid: &reactor})
	return j.send()
}

// NoteTemporary records files that are about to be made under a temporary name.
func (j *Journal) NoteTemporary(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	j.unsent = append(j.unsent, record{Temporary: paths})
	return j.send()
}

// Sweep deletes the temporary files of a run that died.
func (j *Journal) Sweep() error {
	if len(j.temporary) == 0 {
		return nil
	}
	for _, path := range j.temporary {
		_ = os.Remove(path) // most were renamed into place, and one that is stuck must not stop every run
	}
	j.temporary = nil
	return j.compact()
}

// Sync makes every record durable.
func (j *Journal) Sync() error {
	if err := j.send(); err != nil || !j.unsynced {
		return err
	}
	j.unsynced = false
	return j.file.Sync()
}

// Close leaves on disk only what is still owed, and which files hold secrets. A run that recorded nothing writes nothing.
func (j *Journal) Close() error {
	if j.file == nil && len(j.unsent) == 0 {
		return nil
	}
	var err error
	if j.file != nil {
		err = j.file.Close()
	}
	j.file, j.unsent, j.unsynced = nil, nil, false
	return errors.Join(err, j.compact())
}

func (j *Journal) send() error {
	if len(j.unsent) == 0 {
		return nil
	}
	if j.file == nil {
		// Starting from a rewritten file, nothing is ever appended to a torn line.
		if err := j.compact(); err != nil {
			return err
		}
		file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		j.file = file
	}
	if _, err := j.file.Write(encode(j.unsent)); err != nil {
		err = errors.Join(err, j.file.Close())
		j.file = nil
		return err
	}
	j.unsent, j.unsynced = j.unsent[:0], true
	return nil
}

func (j *Journal) compact() error {
	records := []record{{Version: formatVersion}}
	for _, debt := range j.Debts() {
		records = append(records, record{Owe: &debt})
	}
	for _, path := range j.Secrets() {
		records = append(records, record{Secret: path})
	}
	return durable.WriteFile(j.path, encode(records), 0o600)
}

func encode(records []record) []byte {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, r := range records {
		_ = encoder.Encode(r) // strings into a buffer cannot fail
	}
	return lines.Bytes()
}
