// Package undo records what a run replaces, and puts it back.
//
// A record is a folder. Its log is a durable.Log, with the format's version first, and its content file holds the bytes
// of replaced files end to end, so a group of changes costs two syncs. The log keeps each path and setting as the run
// first found it, rather than the steps that followed. So an undo can start from any point of the run, or of another undo.
package undo

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"kmaster/internal/base/durable"
	"kmaster/minion/host"
	"kmaster/minion/store"
	"kmaster/minion/store/journal"
)

// entry is a line of the log.
type entry struct {
	Version int                       `json:"version,omitempty"`
	Root    quotedPath                `json:"root,omitempty"`    // with the version: the staging root
	Boot    string                    `json:"boot,omitempty"`    // with the version: the kernel's ID of this boot
	Pending []journal.PendingReaction `json:"debts,omitempty"`   // with the version: the pending reactions before the run
	Secrets []string                  `json:"secrets,omitempty"` // with the version: the files that held secrets
	Backlog journal.Backlog           `json:"backlog,omitzero"`  // with the version: the changes that SLS outside their runs may watch

	Original       *snapshot         `json:"original,omitempty"` // replaces an earlier one of the same path
	Writes         string            `json:"writes,omitempty"`   // the contentID of a new file or link
	WrittenOutside quotedPath        `json:"reworked,omitempty"` // a path that the run came back to, and found with content that no step wrote
	Setting        *setting          `json:"setting,omitempty"`
	Irreversible   *host.ActingState `json:"lasts,omitempty"`
	Retracted      *host.ActingState `json:"retracted,omitempty"`

	// These come when the run has ended.
	Left        *snapshot                  `json:"left,omitempty"`
	LeftSet     *host.Inverse              `json:"left_set,omitempty"`
	LeftPending *[]journal.PendingReaction `json:"left_owed,omitempty"`
}

// setting is an inverse and where it came from.
type setting struct {
	host.Inverse
	Shown string           `json:"shown"`
	State host.ActingState `json:"author"`
}

// Record is the host.UndoRecorder of one run. It writes nothing until the run changes something.
type Record struct {
	dir     string
	journal *journal.Journal
	mask    func(string) string
	header  entry

	originals    map[quotedPath]*snapshot
	children     map[quotedPath][]string // the recorded names in each folder
	parameters   map[string]bool
	irreversible map[host.ActingState]bool
	own          map[string]bool // the contentID of each original, and of all that a step writes

	log             *durable.Log
	content         *os.File
	contentSize     int64
	unwritten       bytes.Buffer
	contentUnsynced bool
}

// Begin starts a record in dir, in place of any that is there. mask takes the secrets out of a name.
func Begin(dir string, runJournal *journal.Journal, mask func(string) string) (*Record, error) {
	header := entry{Version: store.UndoLog.Version(), Pending: runJournal.PendingReactions(), Secrets: runJournal.Secrets(), Backlog: runJournal.Backlog()}
	return newRecord(dir, runJournal, mask, header), Discard(dir)
}

func newRecord(dir string, runJournal *journal.Journal, mask func(string) string, header entry) *Record {
	return &Record{
		dir: dir, journal: runJournal, mask: mask, header: header,
		originals: map[quotedPath]*snapshot{}, children: map[quotedPath][]string{}, parameters: map[string]bool{}, irreversible: map[host.ActingState]bool{},
		own: map[string]bool{},
	}
}

// Discard deletes a record, unless a newer kminion wrote it. The log goes first, so that no part can pass for the whole.
func Discard(dir string) error {
	if _, err := os.Lstat(dir); host.IsMissing(err) {
		return nil
	}
	if err := checkVersion(dir); err != nil {
		return err
	}
	if err := os.RemoveAll(store.UndoLog.In(dir)); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(dir), durable.SyncDir(filepath.Dir(dir)))
}

func (r *Record) add(e entry) {
	_ = json.NewEncoder(&r.unwritten).Encode(e) // plain data into a buffer cannot fail
}

func (r *Record) open() error {
	if r.log != nil {
		return nil
	}
	r.header.Boot = bootID()
	header, _ := json.Marshal(r.header)
	header = append(header, '\n')
	if err := durable.MkdirAll(r.dir, 0o700); err != nil {
		return err
	}
	content, err := os.OpenFile(store.UndoContent.In(r.dir), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if r.log, err = durable.CreateLog(store.UndoLog.In(r.dir), header); err != nil {
		return errors.Join(err, content.Close())
	}
	r.content = content
	return nil
}

// bootID is empty where the kernel gives none.
func bootID() string {
	id, _ := readParameter("/proc/sys/kernel/random/boot_id")
	return id
}

// Sync implements host.UndoRecorder. The log never names content that is not on disk, and a write that fails is
// overwritten by the next.
func (r *Record) Sync() error {
	if r.unwritten.Len() == 0 {
		return nil
	}
	err := r.open()
	if err == nil && r.contentUnsynced {
		err = r.content.Sync()
	}
	if err == nil {
		err = r.log.Commit(r.unwritten.Bytes())
	}
	if err != nil {
		return durable.Explain(r.dir, err)
	}
	r.contentUnsynced = false
	r.unwritten.Reset()
	return nil
}

// Save implements host.UndoRecorder.
func (r *Record) Save(root string, step host.Step) error {
	r.header.Root = quotedPath(root)
	var err error
	switch s := step.(type) {
	case host.SetAttributes:
		_, err = r.recordPath(root, s.Path, false, false)
	case host.SetTimes:
		_, err = r.recordPath(root, s.Path, false, true)
	case host.Move:
		if err = r.recordTree(root, s.From); err == nil {
			err = r.recordMoveTargets(root, s.From, s.To)
		}
	case host.MakeLink:
		r.RecordWrite(linkContentID(s.Target))
		err = r.recordTree(root, s.Path)
	case host.MakeHardLink:
		// A target that is yet to be written has its content recorded by that step.
		if target, err := snapshotOf(quotedPath(root + s.Target)); err == nil && target.isFile() && target.copyTo(io.Discard) == nil {
			r.RecordWrite(target.contentID())
		}
		err = r.recordTree(root, s.Path)
	default:
		for _, at := range host.PathsOf(step) {
			err = errors.Join(err, r.recordTree(root, at))
		}
	}
	return err
}

func (r *Record) recordTree(root, at string) error {
	now, err := r.recordPath(root, at, true, false)
	if err != nil || !now.isDir() {
		return err
	}
	entries, err := os.ReadDir(root + at)
	for _, child := range entries {
		if err == nil && !strings.HasPrefix(child.Name(), host.TemporaryPrefix) { // the group's own new files
			err = r.recordTree(root, path.Join(at, child.Name()))
		}
	}
	return err
}

// recordMoveTargets records the paths that a move fills. All that it moves has been recorded.
func (r *Record) recordMoveTargets(root, from, to string) error {
	_, err := r.recordPath(root, to, true, false)
	for _, child := range r.children[quotedPath(root+from)] {
		if err == nil {
			err = r.recordMoveTargets(root, path.Join(from, child), path.Join(to, child))
		}
	}
	return err
}

// recordPath records as much more of a path as a step needs, and returns what is there now.
func (r *Record) recordPath(root, at string, whole, timed bool) (*snapshot, error) {
	full := quotedPath(path.Clean(root + at))
	now, err := snapshotOf(full)
	if err != nil {
		return nil, err
	}
	parent, known := quotedPath(path.Dir(string(full))), r.originals[full]
	original := *now
	switch above := r.originals[parent]; {
	case known != nil && known.Whole:
		r.noteOutsideWrite(now)
		return now, nil
	case known != nil && !whole && (known.Timed || !timed):
		return now, nil
	case known != nil && known.sameKind(now):
		original = *known
		original.info = now.info
	case above != nil && !above.isDir():
		original = snapshot{Path: full} // a command put it in a folder that the run made
	}
	original.Shown, original.Whole, original.Timed = r.mask(at), whole || !original.Exists, timed || original.Timed
	if original.Whole && original.isFile() {
		if err := r.recordContent(&original); err != nil {
			return nil, err
		}
	}
	r.originals[full] = &original
	if known == nil && full != parent {
		r.children[parent] = append(r.children[parent], path.Base(string(full)))
	}
	r.own[original.contentID()] = true
	r.add(entry{Original: &original})
	if !original.Exists {
		r.noteOutsideWrite(now)
	}
	return now, nil
}

// noteOutsideWrite notices what others have written between two steps of the run. The second may carry it along, as an
// edit does, and it would then pass for the run's own.
func (r *Record) noteOutsideWrite(now *snapshot) {
	unread := now.isFile() && now.copyTo(io.Discard) != nil
	if contentID := now.contentID(); unread || contentID != "" && !r.own[contentID] {
		r.add(entry{WrittenOutside: now.Path})
	}
}

func (r *Record) recordContent(original *snapshot) error {
	if err := r.open(); err != nil {
		return err
	}
	if err := original.copyTo(io.NewOffsetWriter(r.content, r.contentSize)); err != nil {
		return errors.Join(durable.Explain(r.dir, err), r.content.Truncate(r.contentSize))
	}
	original.Offset, r.contentSize, r.contentUnsynced = r.contentSize, r.contentSize+original.Size, true
	return nil
}

// RecordWrite implements host.UndoRecorder.
func (r *Record) RecordWrite(contentID string) {
	r.own[contentID] = true
	r.add(entry{Writes: contentID})
}

// RecordAction implements host.UndoRecorder.
func (r *Record) RecordAction(acting host.ActingState, inverses []host.Inverse) {
	for _, inverse := range inverses {
		shown := inverse.Name
		if inverse.Kind == host.KernelParameter {
			r.parameters[inverse.Name] = true
			shown = strings.NewReplacer("/", ".", ".", "/").Replace(strings.TrimPrefix(shown, "/proc/sys/"))
		}
		r.add(entry{Setting: &setting{inverse, r.mask(shown), r.masked(acting)}})
	}
}

// RecordIrreversible implements host.UndoRecorder.
func (r *Record) RecordIrreversible(acting host.ActingState) (retract func()) {
	acting = r.masked(acting)
	if r.irreversible[acting] {
		return func() {}
	}
	r.irreversible[acting] = true
	r.add(entry{Irreversible: &acting})
	return func() {
		delete(r.irreversible, acting)
		r.add(entry{Retracted: &acting})
	}
}

func (r *Record) masked(acting host.ActingState) host.ActingState {
	acting.ID, acting.Name = r.mask(acting.ID), r.mask(acting.Name)
	return acting
}

// Close records how the run has left each path, kernel parameter and pending reaction, so that an undo can tell what others change.
func (r *Record) Close() error {
	for _, original := range r.originals {
		if left, err := snapshotAgain(original); err == nil { // otherwise it is judged as after a crash
			left.Extended = nil
			r.add(entry{Left: left})
		}
	}
	for at := range r.parameters {
		if left, err := readParameter(at); err == nil {
			r.add(entry{LeftSet: &host.Inverse{Name: at, Was: left}})
		}
	}
	if r.log != nil {
		r.add(entry{LeftPending: new(append([]journal.PendingReaction{}, r.journal.PendingReactions()...))}) // null would read as no entry
	}
	err := r.Sync()
	if r.log != nil {
		err = errors.Join(err, r.log.Close(), r.content.Close())
	}
	return err
}
