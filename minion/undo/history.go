package undo

import (
	"bytes"
	"encoding/json"
	"slices"

	"kmaster/internal/base/durable"
	"kmaster/minion/host"
	"kmaster/minion/store"
	"kmaster/minion/store/journal"
)

// history is a log as it is read back.
type history struct {
	header       entry
	originals    []*snapshot // in the order in which the run came to them
	index        map[quotedPath]int
	seen         map[string]bool // the contentID of every file and link that the run found, wrote or left
	own          map[string]bool // of those that it found or wrote
	settings     []setting
	irreversible []host.ActingState
	left         map[quotedPath]*snapshot
	leftSet      map[string]string
	leftPending  *[]journal.PendingReaction // nil if the run was cut short
	damage       error

	acted          bool                // the run had an action, which may have changed any file
	beforeAction   int                 // how many of the originals it had come to before its last action
	writtenOutside map[quotedPath]bool // files that have had content which no step wrote
}

// checkVersion refuses a record of a newer kminion. A file that is missing or damaged has no version to refuse.
func checkVersion(dir string) error {
	if err := store.CheckLogVersion(store.UndoLog, store.UndoLog.In(dir)); err != nil {
		return err
	}
	if _, err := progressFile(dir).Read(); durable.IsNewer(err) {
		return err
	}
	return nil
}

func readHistory(dir string) (*history, error) {
	h := &history{
		index: map[quotedPath]int{}, seen: map[string]bool{}, left: map[quotedPath]*snapshot{}, leftSet: map[string]string{}, writtenOutside: map[quotedPath]bool{},
		own: map[string]bool{},
	}
	header, lines, err := store.ReadLog(store.UndoLog, store.UndoLog.In(dir))
	switch damaged := store.Damage(err); {
	case damaged != nil:
		h.damage = damaged.Cause
	case err == nil && header == nil, host.IsMissing(err):
		return h, nil
	case err != nil:
		return nil, err
	}
	if err := checkVersion(dir); err != nil {
		return nil, err
	}
	for line := range bytes.Lines(slices.Concat(header, []byte("\n"), lines)) {
		if e := (entry{}); json.Unmarshal(line, &e) == nil {
			h.replay(e)
		}
	}
	return h, nil
}

func (h *history) replay(e entry) {
	if e.Setting != nil || e.Irreversible != nil {
		h.acted, h.beforeAction = true, len(h.originals)
	}
	switch {
	case e.Version != 0:
		h.header = e
	case e.Original != nil:
		h.seen[e.Original.contentID()], h.own[e.Original.contentID()] = true, true
		if at, known := h.index[e.Original.Path]; known {
			h.originals[at] = e.Original
		} else {
			h.index[e.Original.Path], h.originals = len(h.originals), append(h.originals, e.Original)
		}
	case e.Writes != "":
		h.seen[e.Writes], h.own[e.Writes] = true, true
	case e.WrittenOutside != "":
		h.writtenOutside[e.WrittenOutside] = true
	case e.Setting != nil:
		h.settings = append(h.settings, *e.Setting)
	case e.Irreversible != nil:
		h.irreversible = append(h.irreversible, *e.Irreversible)
	case e.Retracted != nil:
		if at := slices.Index(h.irreversible, *e.Retracted); at >= 0 {
			h.irreversible = slices.Delete(h.irreversible, at, at+1)
		}
	case e.Left != nil:
		h.replayLeft(e.Left)
	case e.LeftSet != nil:
		h.leftSet[e.LeftSet.Name] = e.LeftSet.Was
	case e.LeftPending != nil:
		h.leftPending = e.LeftPending
	}
}

// replayLeft notes how the run left a path, unless only another program can have written that while the run went on.
func (h *history) replayLeft(left *snapshot) {
	if at, known := h.index[left.Path]; known && left.contentID() != "" && !h.own[left.contentID()] {
		// What an action puts in a folder that the run made is recorded as absent.
		if at >= h.beforeAction && (!h.acted || h.originals[at].Exists) {
			return
		}
		h.writtenOutside[left.Path] = true
	}
	h.left[left.Path], h.seen[left.contentID()] = left, true
}

// HasChanges reports whether the run recorded in dir has changed anything, or may have.
func HasChanges(dir string) bool {
	h, err := readHistory(dir)
	return err != nil || h.damage != nil || len(h.originals)+len(h.settings)+len(h.irreversible) > 0
}
