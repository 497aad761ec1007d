package state

// Traits is all that the engine, drift repair, pruning, saved plans and the preview know about a function. They never
// look at its name. A function that declares nothing is taken for one that may write any text anywhere.
type Traits struct {
	// Subject says what a state's name stands for. It is the same for all functions of a module, except that
	// Manifest may stand beside Other.
	Subject Subject
	Kind    Kind // a Classified function decides by its arguments
	Writing Writing
	Makes   Makes

	// Roles gives the role of each argument that does not have the usual one for its name; see usualRoles.
	Roles map[string]Role
	// IgnoresUnknown says that Salt runs the function in spite of an argument that it does not know, so that one is
	// only a warning here.
	IgnoresUnknown bool
	// Essential lists the arguments without which a state does harm unnoticed. A wrong name for one fails it.
	Essential []string

	// RunsCommand says that it reports what a user's command prints. Nothing tells which files that has read.
	// A CommandRunner decides by its arguments.
	RunsCommand bool
	// ReadsOnlyCredentials says that it reads private files only to sign in or to check a key, and quotes none.
	ReadsOnlyCredentials bool
	// PrivateText says that the text in its arguments is for root alone, whatever mode a file has.
	PrivateText bool
	// FormerValue is the key under which its changes have the value that it replaces, which may be an earlier secret.
	FormerValue string

	// InPython says that the function is Python, which judges its own arguments.
	InPython bool
	// RanBy is report.State.RanBy.
	RanBy string

	// FreshBytes says that what it writes is random, or made on the master by the first node that needs it.
	// A saved plan is not bound to such content.
	FreshBytes bool
	// SelfContained says that its arguments fix all that it does, unless one of them is a template. An automatic job
	// may then repeat the very same state of a hotfix.
	SelfContained bool
	// Shared says that several nodes manage the same thing, so that another may have made a change of a saved plan.
	Shared bool
	// KeepsOwner says that it sets the owner of the path in its name, and of that alone, on every run.
	KeepsOwner bool
	// NeverPruned says that its files are no orphans once the state is gone, since data would be lost with them.
	NeverPruned bool
	// Renews says that it keeps a certificate, so a run that renews certificates starts from it.
	Renews bool
	// Reboots says that its reaction is a reboot, so one that is pending is settled by any later boot.
	Reboots bool
	// Transient says that it is a task, and sets nothing that a tree could declare otherwise; see Catalog.AreTransient.
	Transient bool
	// Precondition says that it only looks. If it fails with failhard before any change, the run is refused, like one that does not compile.
	Precondition bool
}

// Subject is what the name of a state stands for.
type Subject int

const (
	// Other is the default. A name that is an absolute path counts as a path that the state manages.
	Other Subject = iota
	// File is the path that the state manages, and no part of what it writes there.
	File
	// Command is a command line, or the URL of a script.
	Command
	// Probe is the URL, address or command of a health check. That runs after the changes of a run, and makes none.
	Probe
	// CronEntry is a part of a crontab, such as a command line.
	CronEntry
	// Unit is a systemd unit.
	Unit
	// Package is a package of the system.
	Package
	// Manifest is a set of Kubernetes objects. All nodes share them, so another node may have made a change.
	Manifest
	// Call is a call of execution functions, which may read and report any file.
	Call
	// Nothing is for a state that ends as its arguments say, and is about nothing on the node.
	Nothing
)

// MayBePath reports whether a name that is an absolute path is a path that the state manages.
func (s Subject) MayBePath() bool { return s != Command && s != Probe }

// MayBeCommand reports whether the words of a name may be those of a command.
func (s Subject) MayBeCommand() bool { return s == Command || s == Probe || s == CronEntry }

// Kind is what a state's plan says about the node. It decides whether the state can drift, and whether the engine has
// it look at the host again after it has acted.
type Kind int

const (
	// Describes is the default: the state would change only if the node differs from it.
	Describes Kind = iota
	// Follows wants the newest of something, so a change is no drift. Once it has acted, the node must have that.
	Follows
	// Acts changes on every run. Only a guard can tell that the node has drifted.
	Acts
	// Elsewhere is about something that may change at any moment, such as a server's answer or a remote branch.
	Elsewhere
	// Supplies changes nothing, and hands data to later states. It runs even where a run is narrowed to those.
	Supplies
)

// Writing is what a function does to the text of files.
type Writing int

const (
	// AnyText is the default: its arguments may hold text for a file, and the file may keep text that it had.
	AnyText Writing = iota
	// WholeText replaces all the text of a file, and with it any secret that the file held.
	WholeText
	// PartOfText edits the file in its name.
	PartOfText
	// NoText makes, moves, removes or looks at paths, and has no text of a file in its arguments.
	NoText
	// OnlyTimes is NoText for a function that sets a file's times, and so never undoes another's change.
	OnlyTimes
)

// Makes is what a function leaves at the path in its name.
type Makes int

const (
	// Anything is the default. As a rule that is a file, and a link at the path is followed.
	Anything Makes = iota
	// Folder is a folder. The function looks at all that it keeps there, on every run.
	Folder
	// Link is a symbolic link.
	Link
)

// WritesWhole reports whether the function replaces files, rather than edits them.
func (t *Traits) WritesWhole() bool { return t.Writing == WholeText }

// Edits reports whether the function changes a part of the file in its name.
func (t *Traits) Edits() bool { return t.Writing == PartOfText }

// CopiesFolder reports whether the source and the name are folders, and the files of one are written below the other.
func (t *Traits) CopiesFolder() bool { return t.Makes == Folder && t.Writing == WholeText }

// The traits that depend on a state's arguments are optional methods of its Function. Instance asks for them.
type (
	// Classified is a function whose arguments decide its Kind.
	Classified interface{ Kind() Kind }
	// CommandRunner is a function whose arguments decide Traits.RunsCommand.
	CommandRunner interface{ RunsCommand() bool }
	// OutputQuoter is a function that may put a command's output into the comment of a state that succeeds.
	OutputQuoter interface{ QuotesOutput() bool }
	// Merger is a WholeText function that may keep what a file has, and add to it.
	Merger interface{ Merges() bool }
	// TextKeeper is a WholeText function that may leave the text of an existing file alone.
	TextKeeper interface{ KeepsText() bool }
)
