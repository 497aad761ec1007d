package store

import (
	"path/filepath"

	"kmaster/internal/base/durable"
)

const program = "kminion"

// Entry is a file or a folder in the data folder.
type Entry int

// The entries. Each has a row in layout, and a line in the package's comment.
const (
	none Entry = iota
	Format

	DaemonLock
	Identity
	Masters
	Blobs
	Outbox
	OutboxSpare
	Undoable
	PendingRestart

	RepairLock
	Desired
	RepairHold
	RepairSequence

	RollbackLock

	RunLock
	Journal
	Ledger
	LedgerBefore
	Undo
	UndoLog
	UndoContent
	UndoProgress
	Overwritten
	HadPillar
	CustomGrains
	Grains
	Mine
	PlanKey
	DNSSerials
	Downloads
	TreeCopies
	FileBackups
	ArchiveListings
	Unpacked
	Mounts
	Packages
	RefreshIncomplete
)

// Spec is a row of the layout.
type Spec struct {
	Name    string
	Version int   // of the format; 0 if the entry is only content, or goes by the version of the data folder
	Lock    Entry // which its writer holds
	Purpose string

	Folder  bool  // the version, if any, is that of each file in it
	PerRoot bool  // each --root has its own
	Parent  Entry // if set, the entry is in each subfolder of that one

	encoding encoding // of a Record
}

var layout = [...]Spec{
	Format: {Name: "format", Version: 1, Lock: DaemonLock, Purpose: "the program and the version of the folder"},

	DaemonLock:     {Name: "daemon.lock", Purpose: "keeps a second daemon out"},
	Identity:       {Name: "identity.json", Version: 1, Lock: DaemonLock, Purpose: "the node's credentials", encoding: jsonEncoding{indent: true}},
	Masters:        {Name: "masters.json", Version: 1, Lock: DaemonLock, Purpose: "the masters that the node has learned", encoding: jsonEncoding{}},
	Blobs:          {Name: "blobs", Lock: DaemonLock, Purpose: "state files by their hashes", Folder: true},
	Outbox:         {Name: "outbox", Version: 2, Lock: DaemonLock, Purpose: "the record of each job", Folder: true, encoding: protoEncoding{}},
	OutboxSpare:    {Name: "outbox.spare", Lock: DaemonLock, Purpose: "space for a result on a full disk"},
	Undoable:       {Name: "undoable.json", Version: 1, Lock: DaemonLock, Purpose: "an undoable job of an earlier release; only read", encoding: jsonEncoding{}},
	PendingRestart: {Name: "owed-restart", Version: 1, Lock: DaemonLock, Purpose: "a pending restart or stop of the daemon", encoding: jsonEncoding{}},

	RepairLock:     {Name: "repair.lock", Purpose: "makes applies, undos and repairs take turns"},
	Desired:        {Name: "desired", Version: 1, Lock: RepairLock, Purpose: "the desired state", encoding: protoEncoding{}},
	RepairHold:     {Name: "repair.hold", Version: 1, Lock: RepairLock, Purpose: "why repair is held", encoding: textEncoding("kminion-hold %d\n")},
	RepairSequence: {Name: "repair.sequence", Version: 1, Lock: RepairLock, Purpose: "the newest apply begun", encoding: textEncoding("kminion-sequence %d\n")},

	RollbackLock: {Name: "rollback.lock", Purpose: "keeps other runs from discarding a local run's undo record"},

	RunLock:           {Name: "run.lock", Purpose: "makes runs and undos take turns"},
	Journal:           {Name: "journal", Version: 2, Lock: RunLock, Purpose: "pending reactions, files with secrets and hotfixes", PerRoot: true},
	Ledger:            {Name: "ledger", Version: 1, Lock: RunLock, Purpose: "the paths that states have created", PerRoot: true},
	LedgerBefore:      {Name: "ledger.before", Lock: RunLock, Purpose: "a Ledger, as an undo restores it", PerRoot: true},
	Undo:              {Name: "undo", Lock: RunLock, Purpose: "an undo record for each job", Folder: true, PerRoot: true},
	UndoLog:           {Name: "log", Version: 1, Lock: RunLock, Purpose: "the paths and settings as the job found them", Parent: Undo},
	UndoContent:       {Name: "content", Lock: RunLock, Purpose: "the bytes of the files in the log", Parent: Undo},
	UndoProgress:      {Name: "progress", Version: 1, Lock: RunLock, Purpose: "how far an undo has come", Parent: Undo, encoding: jsonEncoding{}},
	Overwritten:       {Name: "overwritten", Lock: RunLock, Purpose: "copies of what an undo overwrote", Folder: true, PerRoot: true},
	HadPillar:         {Name: "had-pillar", Purpose: "marks that kminion apply has given the node a pillar", PerRoot: true},
	CustomGrains:      {Name: "custom-grains.json", Version: 1, Lock: RunLock, Purpose: "what the tree's _grains said in the last apply", PerRoot: true, encoding: jsonEncoding{}},
	Grains:            {Name: "grains.yaml", Lock: RunLock, Purpose: "the grains that states have written"},
	Mine:              {Name: "mine", Lock: RunLock, Purpose: "what mine.send has published with no master", PerRoot: true},
	PlanKey:           {Name: "plan.key", Version: 1, Lock: RunLock, Purpose: "the key of fingerprints", encoding: textEncoding("kminion-plan-key %d ")},
	DNSSerials:        {Name: "dns-serials", Version: 1, Lock: RunLock, Purpose: "serial numbers of DNS zones", encoding: jsonEncoding{}},
	Downloads:         {Name: "downloads", Lock: RunLock, Purpose: "files from URLs", Folder: true},
	TreeCopies:        {Name: "tree-copies", Purpose: "files of the tree that cp.cache_file has copied", Folder: true},
	FileBackups:       {Name: "file_backup", Lock: RunLock, Purpose: "earlier versions of managed files", Folder: true},
	ArchiveListings:   {Name: "archive-listings.v1", Lock: RunLock, Purpose: "the members of archives; a new format takes a new name", Folder: true},
	Unpacked:          {Name: "unpacked.v1", Lock: RunLock, Purpose: "the origins of unpacked files; a new format takes a new name", Folder: true},
	Mounts:            {Name: "mounts", Lock: RunLock, Purpose: "digests of how the kernel listed mounts", Folder: true},
	Packages:          {Name: "packages", Lock: RunLock, Purpose: "package files while they are installed", Folder: true},
	RefreshIncomplete: {Name: "refresh-incomplete", Lock: RunLock, Purpose: "marks a refresh that missed a repository"},
}

// Entries lists all that a data folder may hold.
func Entries() []Entry {
	var all []Entry
	for e := none + 1; int(e) < len(layout); e++ {
		all = append(all, e)
	}
	return all
}

// Spec returns the entry's row of the layout.
func (e Entry) Spec() Spec { return layout[e] }

// Version returns the version of the format that this program writes.
func (e Entry) Version() int { return layout[e].Version }

// In returns the path of an entry that has a Parent, in one of that entry's subfolders.
func (e Entry) In(folder string) string { return filepath.Join(folder, layout[e].Name) }

// Pattern matches the files of the entry, relative to the data folder and for any root.
func (e Entry) Pattern() string {
	spec := layout[e]
	pattern := spec.Name
	if spec.PerRoot {
		pattern = withSuffix(spec.Name, "*")
	}
	switch {
	case spec.Parent != none:
		return spec.Parent.Pattern() + "/" + pattern
	case spec.Folder:
		return pattern + "/*"
	}
	return pattern
}

// refuseNewer returns a *durable.NewerError if a later release has written the file.
func (e Entry) refuseNewer(path string, found int) error {
	return durable.CheckVersion(path, program, found, e.Version())
}
