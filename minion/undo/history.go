package undo

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"kmaster/internal/durable"
	"kmaster/minion/host"
	"kmaster/minion/journal"
)

// history is a log as it is read back.
type history struct {
	header    entry
	originals []*image // in the order in which the run came to them
	index     map[name]int
	handled   map[string]bool // the substance of every file and link that the run found, wrote or left
	settings  []setting
	lasting   []host.Author
	left      map[name]*image
	leftSet   map[string]string
	leftOwed  *[]journal.Debt // nil if the run was cut short
	damaged   bool

	acted    bool          // the run had an action, which may have changed any file
	exposed  int           // how many of the originals it had come to before its last action
	reworked map[name]bool // files that it left with content which no step wrote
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
	}
	file, err := os.Open(filepath.Join(dir, logFile))
	if host.IsMissing(err) {
		return h, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := checkVersion(dir); err != nil {
		return nil, err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // a torn last line was never synced, so nothing that it announces has happened
			h.damaged = h.damaged || h.header.Version == 0
			return h, nil
		} else if err != nil {
			return nil, err
		}
		var e entry
		if json.Unmarshal(line, &e) != nil {
			h.damaged = true
			continue
		}
		h.replay(e)
	}
}

func (h *history) replay(e entry) {
	if e.Setting != nil || e.Lasts != nil {
		h.acted, h.exposed = true, len(h.originals)
	}
	switch {
	case e.Version != 0:
		h.header = e
	case e.Original != nil:
		h.handled[e.Original.substance()] = true
		if at, known := h.index[e.Original.Path]; known {
			h.originals[at] = e.Original
		} else {
			h.index[e.Original.Path], h.originals = len(h.originals), append(h.originals, e.Original)
		}
	case e.Writes != "":
		h.handled[e.Writes] = true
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
	if at, known := h.index[left.Path]; known && left.substance() != "" && !h.handled[left.substance()] {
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
	return err != nil || h.damaged || len(h.originals)+len(h.settings)+len(h.lasting) > 0
}
