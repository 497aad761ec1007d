// Package python runs a tree's own Python on the node: _modules, _states, _grains, _utils and #!py files. If the
// interpreter has Salt, Salt's modules serve for the functions that kminion lacks.
//
// A Session has one child process, which starts when it is first needed. The program of that process is in embedded.
package python

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// DefaultInterpreter is the default of the minion's python setting.
const DefaultInterpreter = "python3"

// Options is the setting of a session.
type Options struct {
	Interpreter string // a program on the PATH, or its path; "" runs no Python
	Files       tree.Files
	Host        *host.Host
	Functions   funcs.Registry // kminion's own, which Python may call
	States      state.Catalog  // likewise
	Timeout     time.Duration  // of each call, on top of the limit of the state that makes it
}

// Session is the Python of one run. It is not safe for concurrent use.
type Session struct {
	Options
	// Renderer has the run's grains and pillar. It must be set before the session is used.
	Renderer *render.Renderer

	ctx      context.Context // of the run, or of its current state; for the lookups that have none of their own
	folders  map[string]pymodule.Folder
	child    *child
	answers  map[string]*found // about functions, since the last state began
	noSalt   bool              // the interpreter is known to have no Salt
	secrets  secretUse
	warnings diag.List
}

// New returns a session, which has done nothing yet. It must be closed.
func New(ctx context.Context, options Options) *Session {
	return &Session{Options: options, ctx: ctx, folders: map[string]pymodule.Folder{}}
}

// Close ends the process, if there is one. What that has started in the background goes on.
func (s *Session) Close() {
	if s.child != nil {
		s.child.close()
	}
}

// BeginState holds all that Python does to the time limit of a state, until EndState. It also has the modules
// that could not be loaded tried again, since the states so far may have installed what they need.
func (s *Session) BeginState(ctx context.Context) (outer context.Context) {
	outer, s.ctx = s.ctx, ctx
	if s.child != nil {
		s.child.afterState = true
		for name, answer := range s.answers {
			if answer.By == "" {
				delete(s.answers, name)
			}
		}
	}
	return outer
}

// EndState follows BeginState, with what that has returned.
func (s *Session) EndState(outer context.Context) { s.ctx = outer }

// Warnings returns the faults that have failed nothing, such as a module of grains that cannot be imported.
func (s *Session) Warnings() diag.List {
	if len(s.warnings) == 0 {
		return nil
	}
	return s.Renderer.ScrubProblems(s.warnings)
}

func (s *Session) warn(format string, args ...any) {
	const most = 50
	warning := diag.Problem{Message: fmt.Sprintf(format, args...), PrivateFrom: 1}
	if len(s.warnings) < most && !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

// isDryRun is also true while a prereq asks what a state would do.
func (s *Session) isDryRun() bool { return value.Truth(s.Renderer.Opts().Get("test")) }

// modulesIn reads a folder of the tree, so that the process need not start for a function that none of them can have.
func (s *Session) modulesIn(folder string) pymodule.Folder {
	modules, known := s.folders[folder]
	if !known {
		modules = pymodule.ReadFolder(s.Files, folder)
		s.folders[folder] = modules
	}
	return modules
}

// moduleOf returns the module of a folder that may define a function, or nil. For one that kminion lacks, the name of
// the module is enough, so that a fault in its file is told.
func (s *Session) moduleOf(folder, function string, isOurs bool) *pymodule.Module {
	modules := s.modulesIn(folder)
	if len(modules) == 0 {
		return nil
	}
	module, _ := modules.Find(function)
	name, _, _ := strings.Cut(function, ".")
	if named := modules.Named(name); module == nil && !isOurs && len(named) > 0 {
		return named[0]
	}
	return module
}
