// Package orphans remembers the files, links and folders that a node's states have created, so that those which
// a later revision no longer manages can be listed and removed.
//
// The file is a durable.Log: a header with the format's version, then entries, of which the last for a path holds.
// An entry is durable before its change is made, and counts only while the disk agrees with it.
package orphans

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"kmaster/internal/base/durable"
	"kmaster/minion/store"
)

type header struct {
	Version int    `json:"version"`
	Before  string `json:"before,omitempty"` // in a copy for an undo: the job that it predates
}

// entry is one path as states have left it.
type entry struct {
	Path  string `json:"path"`
	Shown string `json:"shown,omitempty"` // in place of a path that is made from a secret
	Gone  bool   `json:"gone,omitempty"`
	pathState
	writer
	// Top says that a run of the whole top file has managed it. Nothing else can become an orphan.
	Top bool `json:"top,omitempty"`
}

// writer is the state that last wrote a path.
type writer struct {
	Module   string   `json:"module,omitempty"`
	ID       string   `json:"id,omitempty"`
	Name     string   `json:"name,omitempty"`
	Label    string   `json:"label,omitempty"` // in place of an ID that is made from a secret
	SLS      string   `json:"sls,omitempty"`
	Watchers []string `json:"watchers,omitempty"`
}

// Ledger is the record of one node, which may be staged. Its holder must have the run lock.
type Ledger struct {
	folder  store.RootDir
	undoing string // the job whose undo must be able to take the ledger back
	stored  []byte // the entries as they were read, if undoing
	empty   bool   // when it was read
	// entries decodes them at its first call, which an unchanged apply of named SLS files never makes.
	entries func() map[string]entry

	log    *durable.Log // nil until something is written
	unsent []entry
}

// Read loads the ledger of a root, and writes nothing. If undoable names a job, Restore can take back what it records.
func Read(folder store.RootDir, undoable string) (*Ledger, error) {
	_, body, err := load(folder.Path(store.Ledger))
	if err != nil {
		return nil, err
	}
	l := &Ledger{folder: folder, undoing: undoable, empty: len(body) == 0}
	if undoable != "" {
		l.stored = body
	}
	l.entries = sync.OnceValue(func() map[string]entry { return decode(body) })
	return l, nil
}

func decode(body []byte) map[string]entry {
	entries := make(map[string]entry, bytes.Count(body, []byte("\n")))
	for line := range bytes.Lines(body) {
		if e := (entry{}); json.Unmarshal(line, &e) == nil {
			replay(entries, e)
		}
	}
	return entries
}

func load(path string) (head header, body []byte, err error) {
	first, body, err := store.ReadLog(store.Ledger, path)
	if damaged := store.Damage(err); damaged != nil {
		err = fmt.Errorf("%w (%w); remove it, and the node forgets which files it has created, so none of them is pruned", damaged, damaged.Cause)
	}
	if err != nil || first == nil {
		return head, nil, err
	}
	err = json.Unmarshal(first, &head)
	return head, body, err
}

// Restore takes the ledger of a root back to what it was before a job, if that has changed it. It may be repeated.
func Restore(folder store.RootDir, job string) error {
	before := folder.Path(store.LedgerBefore)
	head, _, err := load(before)
	if err != nil || head.Before == "" || head.Before != job {
		return err
	}
	data, err := os.ReadFile(before)
	if err == nil {
		err = durable.WriteFile(folder.Path(store.Ledger), data, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Remove(before)
}

func replay(entries map[string]entry, e entry) {
	if e.Gone {
		delete(entries, e.Path)
	} else {
		entries[e.Path] = e
	}
}

func (l *Ledger) put(e entry) {
	replay(l.entries(), e)
	l.unsent = append(l.unsent, e)
}

func (l *Ledger) forget(path string) { l.put(entry{Path: path, Gone: true}) }

// Sync makes every entry durable. With nothing new it does nothing.
func (l *Ledger) Sync() error {
	if len(l.unsent) == 0 {
		return nil
	}
	if l.log == nil {
		return l.rewrite()
	}
	if err := l.log.Commit(encode(l.unsent...)); err != nil {
		err, l.log = errors.Join(err, l.log.Close()), nil
		return err
	}
	l.unsent = l.unsent[:0]
	return nil
}

// rewrite drops the entries that no longer hold, and leaves no torn line to append to.
func (l *Ledger) rewrite() (err error) {
	if l.undoing != "" {
		before := append(encode(header{Version: store.Ledger.Version(), Before: l.undoing}), l.stored...)
		if err := durable.WriteLog(l.folder.Path(store.LedgerBefore), before); err != nil {
			return err
		}
		l.undoing, l.stored = "", nil
	}
	data := encode(header{Version: store.Ledger.Version()})
	for _, path := range slices.Sorted(maps.Keys(l.entries())) {
		data = append(data, encode(l.entries()[path])...)
	}
	l.log, err = durable.CreateLog(l.folder.Path(store.Ledger), data)
	if err == nil {
		l.unsent = nil
	}
	return err
}

// Close syncs the ledger and lets go of its file.
func (l *Ledger) Close() error {
	err := l.Sync()
	if l.log != nil {
		err, l.log = errors.Join(err, l.log.Close()), nil
	}
	return err
}

func encode[T any](records ...T) (lines []byte) {
	for _, record := range records {
		line, _ := json.Marshal(record) // strings and numbers cannot fail
		lines = append(append(lines, line...), '\n')
	}
	return lines
}
