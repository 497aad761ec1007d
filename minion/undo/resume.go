package undo

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"

	"kmaster/internal/base/durable"
	"kmaster/minion/store"
	"kmaster/minion/store/journal"
)

// Resume goes on with the record in dir after a reboot, so that one undo takes back the whole run.
func Resume(dir string, runJournal *journal.Journal, mask func(string) string) (*Record, error) {
	h, err := readHistory(dir)
	switch {
	case err != nil:
		return nil, err
	case h.damage != nil:
		return nil, fmt.Errorf("%s is damaged (%w), so the job could not be undone", store.UndoLog.In(dir), h.damage)
	case h.header.Version == 0:
		return Begin(dir, runJournal, mask)
	}
	r := newRecord(dir, runJournal, mask, h.header)
	r.own = h.own
	for _, original := range h.originals {
		r.originals[original.Path] = original
		if parent := quotedPath(path.Dir(string(original.Path))); parent != original.Path {
			r.children[parent] = append(r.children[parent], path.Base(string(original.Path)))
		}
	}
	for name := range h.leftSet {
		r.parameters[name] = true
	}
	for _, acting := range h.irreversible {
		r.irreversible[acting] = true
	}
	return r, r.reopen()
}

// reopen writes the log again without the entries that say how the run has ended, since it has not.
func (r *Record) reopen() error {
	_, lines, err := store.ReadLog(store.UndoLog, store.UndoLog.In(r.dir))
	if err != nil {
		return err
	}
	kept, _ := json.Marshal(r.header) // plain data cannot fail
	kept = append(kept, '\n')
	for line := range bytes.Lines(lines) {
		if e := (entry{}); json.Unmarshal(line, &e) == nil && e.Left == nil && e.LeftSet == nil && e.LeftPending == nil {
			kept = append(kept, line...)
		}
	}
	content, err := os.OpenFile(store.UndoContent.In(r.dir), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := content.Stat()
	if err == nil {
		r.log, err = durable.CreateLog(store.UndoLog.In(r.dir), kept)
	}
	if err != nil {
		return errors.Join(err, content.Close())
	}
	r.content, r.contentSize = content, info.Size()
	return nil
}
