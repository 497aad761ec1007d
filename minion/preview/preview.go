// Package preview runs compiled states against a node that has no files, and describes what they would leave there.
// The offline commands (lint, diff, matrix and render) all work from it.
package preview

import (
	"context"
	"io"
	"io/fs"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/minion/state"
)

// Node is the outcome of a preview.
type Node struct {
	States   []State   // in the order they would run
	Warnings diag.List // arguments that nothing reads

	// At returns what is at a path in the end, following links, or an error that wraps fs.ErrNotExist.
	At func(path string) (Entry, error)
	// Entry is At for the path itself: a link is not followed.
	Entry func(path string) (Entry, error)
	// Next previews a later run on the files that this one left. At and Entry then describe the later outcome.
	Next func(ctx context.Context, renderer *render.Renderer, chunks []*sls.Chunk) Node
}

// State is one state in a preview.
type State struct {
	*state.Instance
	Supported   bool // we have its function
	Custom      bool // its function is the tree's Python
	Conditional bool // a guard or a requisite may keep it from acting

	// Fault is why it failed, be it only for lack of something that a real node may have.
	Fault *diag.Problem
	// Faults is why it would fail on any node: a faulty argument or template, a missing source or requisite, a cycle.
	Faults diag.List
	// Refusal is its function's objection to what the node has, if Fault is that.
	Refusal *diag.Problem
	// NeedsValue says that it refused the stand-in for an encrypted value. That is not among its Faults.
	NeedsValue bool

	// Inputs returns what its arguments name. It is nil in a later run.
	Inputs func() []Input
	// Targets returns the states that a requisite, such as watch, finds.
	Targets func(requisite string) []*sls.Chunk

	Sensitive bool         // it read a secret, so what it writes must not be shown
	HidesDiff bool         // by show_changes: False
	ShowsDiff bool         // by show_changes: True, even where the file is private
	Writes    []Entry      // what it puts at each path that it touches, parent folders included
	Reactors  []*sls.Chunk // the states that react to its change, by watch, listen, onchanges or prereq
}

// Kind is what is at a path.
type Kind string

// The kinds of entries.
const (
	File    Kind = "file"
	Folder  Kind = "folder"
	Link    Kind = "link"
	Removed Kind = "removed"
)

// Entry is what is at one path.
type Entry struct {
	Path   string
	Kind   Kind
	Mode   fs.FileMode // permissions
	Target string      // of a link

	// For a file. A download has the size -1, and must not be opened.
	Size int64
	Hash string // hex SHA-256, if it is known without reading
	Open func() (io.ReadCloser, error)
}

// Read returns all of a file.
func (e Entry) Read() ([]byte, error) {
	content, err := e.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}
