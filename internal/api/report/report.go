// Package report defines the outcome of a job. Its JSON form is a contract with users' scripts.
package report

import (
	"encoding/json"
	"time"

	"kmaster/internal/base/diag"
)

// JobStatus is how far a job has come.
type JobStatus string

// The statuses of a job.
const (
	JobRunning   JobStatus = "running"
	JobPaused    JobStatus = "paused"
	JobSucceeded JobStatus = "succeeded"
	JobFailed    JobStatus = "failed"
	JobCancelled JobStatus = "cancelled"
)

// NodeStatus is how a job went on one node.
type NodeStatus string

// The statuses of a node.
const (
	NodePending     NodeStatus = "pending"
	NodeRunning     NodeStatus = "running"
	NodeOK          NodeStatus = "ok"
	NodeChanged     NodeStatus = "changed"
	NodeFailed      NodeStatus = "failed"
	NodeUnreachable NodeStatus = "unreachable"
	NodeInterrupted NodeStatus = "interrupted"
	NodeSkipped     NodeStatus = "skipped"
	NodeRolledBack  NodeStatus = "rolled-back"
)

// StateStatus is how one state went.
type StateStatus string

// The statuses of a state.
const (
	OK      StateStatus = "ok"
	Changed StateStatus = "changed" // in a dry run: would change
	Failed  StateStatus = "failed"
	Blocked StateStatus = "blocked" // a requisite failed
	Skipped StateStatus = "skipped" // needs the live system, and the node is only staged
	Unknown StateStatus = "unknown" // only in a dry run; counts as a change
)

// Job is the head of a report. The nodes follow it one by one, so that no process holds them all.
type Job struct {
	ID       string    `json:"job"`
	Status   JobStatus `json:"status"`
	User     string    `json:"user"`
	Revision string    `json:"revision"`
	DryRun   bool      `json:"dry_run"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
	Error    string    `json:"error,omitempty"` // why the job failed although no node did
}

// Node is one node's result, with its states in the order they ran.
type Node struct {
	Status   NodeStatus `json:"status"`
	Errors   diag.List  `json:"errors"`
	Warnings diag.List  `json:"warnings"`
	States   []State    `json:"states"`
	Orphans  []Orphan   `json:"orphans"`
	// Rebooting is set for a running node that the job waits for to come back.
	Rebooting bool `json:"rebooting,omitempty"`

	// Return is what a call has returned. It is valid JSON, or empty, and is private unless PublicReturn is set.
	Return       json.RawMessage `json:"return,omitempty"`
	PublicReturn bool            `json:"-"`

	Calls string `json:"-"` // what the host answered its templates, as the JSON of a --calls file
	// UnreadSetKeys are the findings of package setkeys, for the master to compare among nodes.
	UnreadSetKeys []string `json:"-"`
	// CutShort says that failhard has left states unrun.
	CutShort bool `json:"-"`
}

// State is one state's result.
type State struct {
	ID         string      `json:"id"`
	SLS        string      `json:"sls"`
	Function   string      `json:"function"`
	Name       string      `json:"name"`
	Status     StateStatus `json:"status"`
	Comment    string      `json:"comment"`
	Changes    Changes     `json:"changes"`
	DurationMS float64     `json:"duration_ms"`

	Started      time.Time `json:"-"`                      // zero if the state never ran
	Irreversible bool      `json:"irreversible,omitempty"` // an undo cannot take its change back
	RanBy        string    `json:"ran_by,omitempty"`       // ByTree or BySalt, if its function is not kmaster's own
	Fingerprint  string    `json:"-"`                      // of its change, under a key of the node; only in a dry run for a plan

	// These say which parts may hold private text; see Public. The name of an exec goes with its changes.
	PrivateChanges bool `json:"-"`
	PrivateComment bool `json:"-"`
}

// Whose Python a state's function is.
const (
	ByTree = "tree"
	BySalt = "salt"
)

// Changing reports whether a state changes something, or may.
func (s State) Changing() bool { return s.Status == Changed || s.Status == Unknown }

// Orphan is a path that an earlier revision created and that the applied one does not manage.
type Orphan struct {
	Path   string `json:"path"`
	Type   string `json:"type"`  // file, link or folder
	State  string `json:"state"` // the ID of the state that made it
	SLS    string `json:"sls"`
	Pruned bool   `json:"pruned"`         // in a dry run: would be
	Kept   string `json:"kept,omitempty"` // why --prune leaves it
}

// Changes describes what a state changed, under Salt's keys: diff, mode, stdout, retcode and so on.
// Values are those of encoding/json: strings, numbers, booleans, nil, []any, []string and map[string]any.
type Changes = map[string]any

// DeriveStatus sets the status of a node that ran to its end from its errors and states.
func (n *Node) DeriveStatus() {
	n.Status = NodeOK
	for _, state := range n.States {
		switch state.Status {
		case Failed, Blocked:
			n.Status = NodeFailed
			return
		case Changed, Unknown:
			n.Status = NodeChanged
		case OK, Skipped:
		}
	}
	if len(n.Errors) > 0 {
		n.Status = NodeFailed
	}
}
