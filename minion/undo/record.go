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
	"kmaster/minion/store/journal"
)

const (
	formatVersion = 1

	logFile      = "log"
	contentFile  = "content"
	progressFile = "progress"
)

// entry is a line of the log.
type entry struct {
	Version int                       `json:"version,omitempty"`
	Root    name                      `json:"root,omitempty"`    // with the version: the staging root
	Boot    string                    `json:"boot,omitempty"`    // with the version: the kernel's ID of this boot
	Debts   []journal.PendingReaction `json:"debts,omitempty"`   // with the version: what was owed before the run
	Secrets []string                  `json:"secrets,omitempty"` // with the version: the files that held secrets
	Backlog journal.Backlog           `json:"backlog,omitzero"`  // with the version: the changes that SLS outside their runs may watch

	Original  *image       `json:"original,omitempty"` // replaces an earlier one of the same path
	Writes    string       `json:"writes,omitempty"`   // the substance of a new file or link
	Reworked  name         `json:"reworked,omitempty"` // a path that the run came back to, and found with content that no step wrote
	Setting   *setting     `json:"setting,omitempty"`
	Lasts     *host.Author `json:"lasts,omitempty"`
	Retracted *host.Author `json:"retracted,omitempty"`

	// These come when the run has ended.
	Left     *image                     `json:"left,omitempty"`
	LeftSet  *host.Inverse              `json:"left_set,omitempty"`
	LeftOwed *[]journal.PendingReaction `json:"left_owed,omitempty"`
}

// setting is an inverse and where it came from.
type setting struct {
	host.Inverse
	Shown  string      `json:"shown"`
	Author host.Author `json:"author"`
}

// Record is the host.Recorder of one run. It writes nothing until the run changes something.
type Record struct {
	dir     string
	owed    *journal.Journal
	conceal func(string) string
	header  entry

	originals  map[name]*image
	children   map[name][]string // the recorded names in each folder
	parameters map[string]bool
	lasting    map[host.Author]bool
	own        map[string]bool // the substance of each original, and of all that a step writes

	log             *durable.Log
	content         *os.File
	contentSize     int64
	unsent          bytes.Buffer
	contentUnsynced bool
}

// Begin starts a record in dir, in place of any that is there. conceal takes the secrets out of a name.
func Begin(dir string, owed *journal.Journal, conceal func(string) string) (*Record, error) {
	return &Record{
		dir: dir, owed: owed, conceal: conceal, header: entry{Version: formatVersion, Debts: owed.PendingReactions(), Secrets: owed.Secrets(), Backlog: owed.Backlog()},
		originals: map[name]*image{}, children: map[name][]string{}, parameters: map[string]bool{}, lasting: map[host.Author]bool{},
		own: map[string]bool{},
	}, Discard(dir)
}

// Discard deletes a record, unless a newer kminion wrote it. The log goes first, so that no part can pass for the whole.
func Discard(dir string) error {
	if _, err := os.Lstat(dir); host.IsMissing(err) {
		return nil
	}
	if err := checkVersion(dir); err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(dir, logFile)); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(dir), durable.SyncDir(filepath.Dir(dir)))
}

func (r *Record) add(e entry) {
	_ = json.NewEncoder(&r.unsent).Encode(e) // plain data into a buffer cannot fail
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
	content, err := os.OpenFile(filepath.Join(r.dir, contentFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if r.log, err = durable.CreateLog(filepath.Join(r.dir, logFile), header); err != nil {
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

// Sync implements host.Recorder. The log never names content that is not on disk, and a write that fails is
// overwritten by the next.
func (r *Record) Sync() error {
	if r.unsent.Len() == 0 {
		return nil
	}
	err := r.open()
	if err == nil && r.contentUnsynced {
		err = r.content.Sync()
	}
	if err == nil {
		err = r.log.Commit(r.unsent.Bytes())
	}
	if err != nil {
		return durable.Explain(r.dir, err)
	}
	r.contentUnsynced = false
	r.unsent.Reset()
	return nil
}

// Save implements host.Recorder.
func (r *Record) Save(root string, step host.Step) error {
	r.header.Root = name(root)
	var err error
	switch s := step.(type) {
	case host.SetAttributes:
		_, err = r.keep(root, s.Path, false, false)
	case host.SetTimes:
		_, err = r.keep(root, s.Path, false, true)
	case host.Move:
		if err = r.keepTree(root, s.From); err == nil {
			err = r.keepPlaces(root, s.From, s.To)
		}
	case host.MakeLink:
		r.Writes(linkSubstance(s.Target))
		err = r.keepTree(root, s.Path)
	default:
		for _, at := range host.PathsOf(step) {
			err = errors.Join(err, r.keepTree(root, at))
		}
	}
	return err
}

func (r *Record) keepTree(root, at string) error {
	now, err := r.keep(root, at, true, false)
	if err != nil || !now.isDir() {
		return err
	}
	entries, err := os.ReadDir(root + at)
	for _, child := range entries {
		if err == nil && !strings.HasPrefix(child.Name(), host.TemporaryPrefix) { // the group's own new files
			err = r.keepTree(root, path.Join(at, child.Name()))
		}
	}
	return err
}

// keepPlaces records the paths that a move fills. All that it moves has been recorded.
func (r *Record) keepPlaces(root, from, to string) error {
	_, err := r.keep(root, to, true, false)
	for _, child := range r.children[name(root+from)] {
		if err == nil {
			err = r.keepPlaces(root, path.Join(from, child), path.Join(to, child))
		}
	}
	return err
}

// keep records as much more of a path as a step needs, and returns what is there now.
func (r *Record) keep(root, at string, whole, timed bool) (*image, error) {
	full := name(path.Clean(root + at))
	now, err := look(full)
	if err != nil {
		return nil, err
	}
	parent, known := name(path.Dir(string(full))), r.originals[full]
	original := *now
	switch above := r.originals[parent]; {
	case known != nil && known.Whole:
		r.noteRework(now)
		return now, nil
	case known != nil && !whole && (known.Timed || !timed):
		return now, nil
	case known != nil && known.sameKind(now):
		original = *known
		original.info = now.info
	case above != nil && !above.isDir():
		original = image{Path: full} // a command put it in a folder that the run made
	}
	original.Shown, original.Whole, original.Timed = r.conceal(at), whole || !original.Exists, timed || original.Timed
	if original.Whole && original.isFile() {
		if err := r.keepContent(&original); err != nil {
			return nil, err
		}
	}
	r.originals[full] = &original
	if known == nil && full != parent {
		r.children[parent] = append(r.children[parent], path.Base(string(full)))
	}
	r.own[original.substance()] = true
	r.add(entry{Original: &original})
	if !original.Exists {
		r.noteRework(now)
	}
	return now, nil
}

// noteRework notices what others have written between two steps of the run. The second may carry it along, as an
// edit does, and it would then pass for the run's own.
func (r *Record) noteRework(now *image) {
	unread := now.isFile() && now.copyTo(io.Discard) != nil
	if substance := now.substance(); unread || substance != "" && !r.own[substance] {
		r.add(entry{Reworked: now.Path})
	}
}

func (r *Record) keepContent(original *image) error {
	if err := r.open(); err != nil {
		return err
	}
	if err := original.copyTo(io.NewOffsetWriter(r.content, r.contentSize)); err != nil {
		return errors.Join(durable.Explain(r.dir, err), r.content.Truncate(r.contentSize))
	}
	original.Offset, r.contentSize, r.contentUnsynced = r.contentSize, r.contentSize+original.Size, true
	return nil
}

// Writes implements host.Recorder.
func (r *Record) Writes(substance string) {
	r.own[substance] = true
	r.add(entry{Writes: substance})
}

// Acts implements host.Recorder.
func (r *Record) Acts(author host.Author, inverses []host.Inverse) {
	for _, inverse := range inverses {
		shown := inverse.Name
		if inverse.Kind == host.KernelParameter {
			r.parameters[inverse.Name] = true
			shown = strings.NewReplacer("/", ".", ".", "/").Replace(strings.TrimPrefix(shown, "/proc/sys/"))
		}
		r.add(entry{Setting: &setting{inverse, r.conceal(shown), r.concealed(author)}})
	}
}

// Lasts implements host.Recorder.
func (r *Record) Lasts(author host.Author) (retract func()) {
	if author = r.concealed(author); r.lasting[author] {
		return func() {}
	}
	r.lasting[author] = true
	r.add(entry{Lasts: &author})
	return func() {
		delete(r.lasting, author)
		r.add(entry{Retracted: &author})
	}
}

func (r *Record) concealed(author host.Author) host.Author {
	author.ID, author.Name = r.conceal(author.ID), r.conceal(author.Name)
	return author
}

// Close records how the run has left each path, kernel parameter and debt, so that an undo can tell what others change.
func (r *Record) Close() error {
	for _, original := range r.originals {
		if left, err := lookAgain(original); err == nil { // otherwise it is judged as after a crash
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
		r.add(entry{LeftOwed: new(append([]journal.PendingReaction{}, r.owed.PendingReactions()...))}) // null would read as no entry
	}
	err := r.Sync()
	if r.log != nil {
		err = errors.Join(err, r.log.Close(), r.content.Close())
	}
	return err
}
