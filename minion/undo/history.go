package undo

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"kmaster/internal/base/durable"
	"kmaster/minion/host"
	"kmaster/minion/store/journal"
)

// history is a log as it is read back.
type history struct {
	header    entry
	originals []*image // in the order in which the run came to them
	index     map[name]int
	handled   map[string]bool // the substance of every file and link that the run found, wrote or left
	own       map[string]bool // of those that it found or wrote
	settings  []setting
	lasting   []host.Author
	left      map[name]*image
	leftSet   map[string]string
	leftOwed  *[]journal.PendingReaction // nil if the run was cut short
	damage    error

	acted    bool          // the run had an action, which may have changed any file
	exposed  int           // how many of the originals it had come to before its last action
	reworked map[name]bool // files that have had content which no step wrote
}

// checkVersion refuses a record of a newer kminion. Each of its JSON files starts with an object that has the version.
func checkVersion(dir string) error {
	for _, name := range []string{logFile, progressFile} {
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			continue // it has no version to refuse
		}
		var header struct{ Version int }
		_ = json.NewDecoder(file).Decode(&header) // nor has one that is damaged
		file.Close()
		if err := durable.CheckVersion(file.Name(), "kminion", header.Version, formatVersion); err != nil {
			return err
		}
	}
	return nil
}

func readHistory(dir string) (*history, error) {
	h := &history{
		index: map[name]int{}, handled: map[string]bool{}, left: map[name]*image{}, leftSet: map[string]string{}, reworked: map[name]bool{},
		own: map[string]bool{},
	}
	data, err := os.ReadFile(filepath.Join(dir, logFile))
	if host.IsMissing(err) {
		return h, nil
	} else if err != nil {
		return nil, err
	}
	if err := checkVersion(dir); err != nil {
		return nil, err
	}
	for line := range bytes.Lines(data) {
		if e := (entry{}); json.Unmarshal(line, &e) == nil {
			h.replay(e)
		}
	}
	if h.damage = durable.CheckLog(data); h.damage == nil && h.header.Version == 0 {
		h.damage = errors.New("it has no version")
	}
	return h, nil
}

func (h *history) replay(e entry) {
	if e.Setting != nil || e.Lasts != nil {
		h.acted, h.exposed = true, len(h.originals)
	}
	switch {
	case e.Version != 0:
		h.header = e
	case e.Original != nil:
		h.handled[e.Original.substance()], h.own[e.Original.substance()] = true, true
		if at, known := h.index[e.Original.Path]; known {
			h.originals[at] = e.Original
		} else {
			h.index[e.Original.Path], h.originals = len(h.originals), append(h.originals, e.Original)
		}
	case e.Writes != "":
		h.handled[e.Writes], h.own[e.Writes] = true, true
	case e.Reworked != "":
		h.reworked[e.Reworked] = true
	case e.Setting != nil:
		h.settings = append(h.settings, *e.Setting)
	case e.Lasts != nil:
		h.lasting = append(h.lasting, *e.Lasts)
	case e.Retracted != nil:
		if at := slices.Index(h.lasting, *e.Retracted); at >= 0 {
			h.lasting = slices.Delete(h.lasting, at, at+1)
		}
	case e.Left != nil:
		h.replayLeft(e.Left)
	case e.LeftSet != nil:
		h.leftSet[e.LeftSet.Name] = e.LeftSet.Was
	case e.LeftOwed != nil:
		h.leftOwed = e.LeftOwed
	}
}

// replayLeft does not take for the run's own what only another program can have written while the run went on.
func (h *history) replayLeft(left *image) {
	if at, known := h.index[left.Path]; known && left.substance() != "" && !h.own[left.substance()] {
		// What an action puts in a folder that the run made is recorded as absent.
		if at >= h.exposed && (!h.acted || h.originals[at].Exists) {
			return
		}
		h.reworked[left.Path] = true
	}
	h.left[left.Path], h.handled[left.substance()] = left, true
}

// HasChanges reports whether the run recorded in dir has changed anything, or may have.
func HasChanges(dir string) bool {
	h, err := readHistory(dir)
	return err != nil || h.damage != nil || len(h.originals)+len(h.settings)+len(h.lasting) > 0
}
