package host

import (
	"context"
	"io/fs"
	"time"

	"kmaster/minion/system/process"
)

// Step is one change to the host, as data. Paths are absolute, and a link at the end of one is not followed.
type Step interface{ isStep() }

// ModeBits are the bits of a mode that chmod sets.
const ModeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// Unset in place of a user or group ID leaves the owner as it is, or as the kernel chooses for a new file.
const Unset = -1

// Owner is a user and a group ID, each of which may be Unset.
type Owner struct{ UID, GID int }

// NoOwner sets neither ID.
var NoOwner = Owner{Unset, Unset}

// WriteFile creates or atomically replaces a regular file.
type WriteFile struct {
	Path    string
	Content Content
	Mode    fs.FileMode
	Owner   Owner
}

// MakeDir creates one folder, whose parent exists.
type MakeDir struct {
	Path  string
	Mode  fs.FileMode
	Owner Owner
}

// MakeLink creates a symbolic link, atomically replacing a link or a file.
type MakeLink struct {
	Path, Target string
	Owner        Owner
}

// SetAttributes sets the owner and, unless the path is a link, the mode.
type SetAttributes struct {
	Path  string
	Mode  fs.FileMode
	Owner Owner
}

// SetTimes sets the access and modification times. A zero time is left as it is.
type SetTimes struct {
	Path               string
	Accessed, Modified time.Time
}

// Remove deletes a path and everything below it.
type Remove struct{ Path string }

// Move renames a path within one file system.
type Move struct{ From, To string }

// Action is a change to the running system, such as a command or a restart.
type Action struct {
	// Run makes the change. Every earlier step is on disk by then.
	Run func(ctx context.Context, live *Live) (Outcome, error)
	// Predict, if set, stands in for Run in a dry run: it tells later states what they would find.
	Predict func(facts Facts)
	// UnknownEffects says what kind of effects Predict cannot describe.
	UnknownEffects UnknownEffects
	// Undo, if set, says how to take the change back. Without it the action is irreversible, unless it is Harmless.
	Undo Inverter
	// Harmless says that the action leaves nothing to take back, as with a check, a pause or a refreshed cache.
	Harmless bool
	// Remote says that the action uses nothing of the node, so that it runs on a staged one too.
	Remote bool
}

// UnknownEffects classifies effects that only become known by making a change.
type UnknownEffects int

// The kinds of unknown effects.
const (
	NoUnknownEffects UnknownEffects = iota
	CommandEffects                  // whatever a user's command does
	PackageContents                 // the files, users and units that packages bring or take away
)

// Outcome is what an action found out by running. It is reported even if the action fails.
type Outcome struct {
	Comment   string         // replaces the plan's comment, if set
	Changes   map[string]any // replaces the plan's changes, if set
	Unchanged bool           // it turned out that nothing was changed
}

// Live is the running system, which only an Action's Run can reach.
type Live struct {
	Facts
	View
}

// Run runs a program.
func (l *Live) Run(ctx context.Context, command process.Command) (process.Result, error) {
	if l != nil && l.host != nil {
		command.Inherited = l.host.environ
	}
	return process.Run(ctx, command)
}

// Must runs a program and turns a failing exit code into an error.
func (l *Live) Must(ctx context.Context, command process.Command) error {
	result, err := l.Run(ctx, command)
	if err != nil {
		return err
	}
	return result.Err(command.Argv[0])
}

// PathsOf returns the paths that a step changes.
func PathsOf(step Step) []string {
	switch s := step.(type) {
	case WriteFile:
		return []string{s.Path}
	case MakeDir:
		return []string{s.Path}
	case MakeLink:
		return []string{s.Path}
	case MakeHardLink:
		return []string{s.Path}
	case MakeNode:
		return []string{s.Path}
	case RemoveEmptyDir:
		return []string{s.Path}
	case SetAttributes:
		return []string{s.Path}
	case SetTimes:
		return []string{s.Path}
	case Remove:
		return []string{s.Path}
	case Move:
		return []string{s.From, s.To}
	}
	return nil
}

func (WriteFile) isStep()     {}
func (MakeDir) isStep()       {}
func (MakeLink) isStep()      {}
func (SetAttributes) isStep() {}
func (SetTimes) isStep()      {}
func (Remove) isStep()        {}
func (Move) isStep()          {}
func (Action) isStep()        {}
